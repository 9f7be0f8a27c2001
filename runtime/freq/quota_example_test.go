package freq_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"time"

	"github.com/retrygen/retrygen/internal/standin"
	"github.com/retrygen/retrygen/runtime/freq"
)

func ExampleGate_Acquire_quota() {
	// This vendor has fewer calls to give than its documentation says.
	client := &http.Client{Transport: standin.New(standin.Config{Limit: 100, Period: time.Minute, Headers: standin.IETF})}
	ctx := context.Background()

	gate, err := freq.New().Gate(freq.Rule{
		Name: "vendor", Quota: true, Limit: 500, Period: time.Minute, Follow: freq.FollowHeaders(),
	})
	if err != nil {
		log.Fatal(err)
	}
	permit, err := gate.Acquire(ctx, freq.Terms{})
	if err != nil {
		log.Fatal(err)
	}
	req, _ := http.NewRequestWithContext(ctx, http.MethodGet, "http://vendor.test", nil)
	resp, err := client.Do(req)
	permit.Finish(ctx, freq.ReplyOf(resp))
	if err != nil {
		return
	}
	defer resp.Body.Close()

	_, left := gate.Estimate(ctx)
	fmt.Println(left, "calls are left")
	// Output: 99 calls are left
}

func ExampleWithPriority() {
	ctx := context.Background()
	gate, err := freq.New().Gate(freq.Rule{Name: "vendor", Quota: true, Limit: 100, Period: time.Hour, Wait: freq.NoWait})
	if err != nil {
		log.Fatal(err)
	}
	batch := freq.WithPriority(ctx, freq.Low)
	for err == nil {
		_, err = gate.Take(batch)
	}
	_, err = gate.Take(ctx)
	fmt.Println("an ordinary call still passes:", err == nil)
	// Output: an ordinary call still passes: true
}
