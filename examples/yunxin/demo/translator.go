package main

import (
	"context"
	"net/http"
	"time"

	"github.com/retrygen/retrygen/internal/standin"
	"github.com/retrygen/retrygen/runtime/retry"
	"github.com/retrygen/retrygen/runtime/wrap"
)

//go:generate go tool retrygen

// Translator is a service with two accounts, whose quotas are not published.
//
//retry:max=3 idempotent pool total-timeout=5s
//freq:name=translations quota=auto
type Translator interface {
	Translate(ctx context.Context) error
}

func newTranslator(opts ...wrap.Option) (Translator, error) {
	vendor := func(limit int) *standin.Vendor {
		return standin.New(standin.Config{Limit: limit, Period: time.Second, Delay: 20 * time.Millisecond})
	}
	return NewTranslatorPool([]wrap.Member[Translator]{
		{Name: "europe", Next: region{vendor: vendor(25), downEachCycle: 30 * time.Second}},
		{Name: "america", Next: region{vendor: vendor(40)}},
	}, opts...)
}

// A region is a stand-in vendor that is down for a part of every two minutes.
type region struct {
	vendor        *standin.Vendor
	downEachCycle time.Duration
}

func (r region) Translate(ctx context.Context) error {
	if now := time.Now(); now.Sub(now.Truncate(2*time.Minute)) < r.downEachCycle {
		return &retry.HTTPError{StatusCode: http.StatusServiceUnavailable}
	}
	status, header, err := r.vendor.Call(ctx, 1)
	if err != nil || status == http.StatusOK {
		return err
	}
	return &retry.HTTPError{StatusCode: status, Header: header}
}
