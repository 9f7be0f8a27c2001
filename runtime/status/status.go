// Package status serves a page that shows what limits, wrappers and queues are doing.
//
// The page is one HTML document that fetches nothing, and ?format=json gives the same as
// JSON. It shows names and numbers: no key's value, no argument and no error's text.
// It has no authentication, so mount it where only operators reach it, as with net/http/pprof.
package status

import (
	"encoding/json"
	"net/http"
	"time"
	"weak"

	"github.com/retrygen/retrygen/runtime/durable"
	"github.com/retrygen/retrygen/runtime/freq"
)

// An Option gives a [Handler] something to show or allow. Of two options of one kind the
// last counts, so a second limiter or runner needs a second handler.
type Option func(*handler)

// WithLimiter shows each of the limiter's rules: its use against its rate, what it has
// learned, its waiters and its pauses.
func WithLimiter(limiter *freq.Limiter) Option { return func(h *handler) { h.limiter = limiter } }

// WithRunner shows each of the runner's queues: its backlog, its time to finish, and the
// first of its calls that have failed or been set aside.
func WithRunner(runner *durable.Runner) Option { return func(h *handler) { h.runner = runner } }

// WithObserved shows the calls, retries, breakers and pool members that recorder has seen.
func WithObserved(recorder *Recorder) Option { return func(h *handler) { h.recorder = recorder } }

// WithActions lets whoever reaches the page pause and resume a queue; run, rerun and delete
// a call; and set a rule's rate or reset it. These are POSTs, which
// [http.CrossOriginProtection] keeps other sites from making.
func WithActions() Option { return func(h *handler) { h.actions = true } }

type handler struct {
	limiter  *freq.Limiter
	runner   *durable.Runner
	recorder *Recorder
	actions  bool
	history  history
}

// Handler returns the page, which answers under any path. For its charts it reads its sources
// every five seconds, from now until it is garbage collected.
func Handler(opts ...Option) http.Handler {
	h := new(handler)
	for _, opt := range opts {
		opt(h)
	}
	keepSampling(weak.Make(h), 0)
	return http.NewCrossOriginProtection().Handler(h)
}

func keepSampling(pointer weak.Pointer[handler], after time.Duration) {
	time.AfterFunc(after, func() {
		if h := pointer.Value(); h != nil {
			h.sample()
			keepSampling(pointer, sampleInterval)
		}
	})
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	switch {
	case r.Method == http.MethodPost && h.actions:
		h.serveAction(w, r)
	case r.Method != http.MethodGet && r.Method != http.MethodHead:
		w.Header().Set("Allow", "GET, HEAD")
		if h.actions {
			w.Header().Add("Allow", "POST")
		}
		http.Error(w, "method not allowed; actions need status.WithActions and a POST", http.StatusMethodNotAllowed)
	case wantsJSON(r):
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(h.report(r.Context())) // it fails only if the client has gone
	default:
		h.servePage(w, r, http.StatusOK, "")
	}
}

func wantsJSON(r *http.Request) bool {
	return r.URL.Query().Get("format") == "json" || r.Header.Get("Accept") == "application/json"
}
