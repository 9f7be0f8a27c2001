//go:build unix

package soak

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"sync"
	"time"

	"github.com/retrygen/retrygen/internal/standin"
)

// vendors gives the vendor behind each quota.
var vendors = map[string]standin.Config{
	"ranked":   {Limit: 4, Period: time.Second, Algorithm: standin.Sliding},
	"followed": {Limit: 5, Period: time.Second, Algorithm: standin.Fixed, Headers: standin.IETF},
	"shared":   {Limit: 4, Period: time.Second, Algorithm: standin.Sliding}, // with room for an outage
	"local":    {Limit: 3, Period: time.Second, Algorithm: standin.Bucket, Burst: 2},
}

// newVendor is lenient with the spare account, unless it reports its limit. Throttles
// would hold back a limiter that had lost count, and so hide it from the ledger.
func newVendor(account, rule string) *standin.Vendor {
	config := vendors[rule]
	if account == "spare" && config.Headers == nil {
		config.Limit, config.Burst = 1000, 0
	}
	return standin.New(config)
}

// newPoolServer returns the handler of all the pool's members.
func newPoolServer(l *ledger) http.Handler {
	var quotas sync.Map // of *standin.Vendor
	mux := http.NewServeMux()
	mux.HandleFunc("/pool/{member}/spend/{rule}/{key}", func(w http.ResponseWriter, r *http.Request) {
		account, rule := accounts[r.PathValue("member")], r.PathValue("rule")
		vendor, _ := quotas.LoadOrStore([...]string{account, rule, r.PathValue("key")}, newVendor(account, rule))
		l.count("vendor " + rule + ": requests")
		if !vendor.(*standin.Vendor).Admit(1, w.Header()) {
			l.count("vendor " + rule + ": throttles")
			w.WriteHeader(http.StatusTooManyRequests)
		}
	})
	carryOut := func(w http.ResponseWriter, r *http.Request) {
		if rand.N(10) == 0 {
			decline(w, r)
			return
		}
		l.written(r.PathValue("id"), write{accounts[r.PathValue("member")], r.PathValue("key")})
		if rand.N(3) == 0 {
			l.count("writes whose reply was lost")
			pick(stall, reset, refuseEarly, notHTTP, redirectToDecline)(w, r)
		}
	}
	mux.HandleFunc("/pool/{member}/write/{id}", carryOut)
	mux.HandleFunc("/pool/{member}/write/{id}/{key}", carryOut)
	mux.HandleFunc("/pool/decline", decline)
	mux.HandleFunc("/pool/{member}/lookup", func(w http.ResponseWriter, r *http.Request) {
		if r.PathValue("member") == "east" && time.Now().Unix()%10 < 3 {
			refuseEarly(w, r)
			return
		}
		// More are slow than the budget has hedges for, and some of those end with their hedge.
		time.Sleep(pick(0, 0, 31*time.Millisecond, 200*time.Millisecond))
		fmt.Fprint(w, download)
	})
	return mux
}

func decline(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Retry-After", "0.02")
	w.WriteHeader(http.StatusTooManyRequests)
}

// redirectToDecline makes a write that was carried out look like one that was throttled.
func redirectToDecline(w http.ResponseWriter, r *http.Request) {
	http.Redirect(w, r, "/pool/decline", http.StatusSeeOther)
}
