package yunxin_test

import (
	"context"
	"math/rand/v2"
	"net/http"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/examples/yunxin"
	"github.com/retrygen/retrygen/examples/yunxin/standin"
	"github.com/retrygen/retrygen/runtime/freq"
	"github.com/retrygen/retrygen/runtime/retry"
)

// callsOf makes every call of a group in turn. Only the quota matters here, not
// what the server makes of the arguments.
func callsOf(ctx context.Context, c yunxin.Client, group standin.Group) []func() {
	return map[standin.Group][]func(){
		standin.Accounts: {
			func() { _, _ = c.CreateAccount(ctx, yunxin.Account{ID: "ada"}) },
			func() { _, _ = c.GetAccount(ctx, "ada") },
			func() { _, _ = c.GetAccounts(ctx, []string{"ada"}) },
			func() { _, _ = c.UpdateAccount(ctx, "ada", yunxin.AccountUpdate{}) },
			func() { _, _ = c.RefreshToken(ctx, "ada") },
			func() { _, _ = c.AddFriend(ctx, yunxin.FriendRequest{AccountID: "ada", FriendID: "bob"}) },
		},
		standin.Messages: {
			func() { _, _ = c.SendMessage(ctx, adaToBob, hello) },
			func() { _ = c.RecallMessage(ctx, adaToBob, 1, yunxin.RecallFromBoth) },
		},
		standin.Batches: {
			func() { _, _ = c.SendBatch(ctx, yunxin.Batch{From: "ada", To: []string{"bob"}}) },
		},
		standin.Teams: {
			func() { _, _ = c.CreateTeam(ctx, yunxin.NewTeam{}) },
			func() { _, _ = c.GetTeam(ctx, 1, yunxin.SuperTeam) },
			func() { _, _ = c.InviteToTeam(ctx, yunxin.Invitation{}) },
		},
	}[group]
}

func TestFloodKeepsToEachQuotaThoughLatencyVaries(t *testing.T) {
	for name, c := range map[string]struct {
		plan   yunxin.Plan
		group  standin.Group
		limit  int
		period time.Duration
	}{
		"accounts":          {yunxin.Plan{}, standin.Accounts, 100, time.Second},
		"flagship accounts": {yunxin.Flagship, standin.Accounts, 500, time.Second},
		"flagship messages": {yunxin.Flagship, standin.Messages, 500, time.Second},
		"own teams":         {yunxin.Plan{Teams: 20}, standin.Teams, 20, time.Second},
		"batches":           {yunxin.Flagship, standin.Batches, 120, time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				server := newServer(standin.Config{Quotas: map[standin.Group]standin.Quota{c.group: {Limit: c.limit, Period: c.period}}})
				slow := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
					time.Sleep(rand.N(85 * time.Millisecond))
					server.ServeHTTP(w, r)
				})
				calls := callsOf(t.Context(), newClient(t, twoEndpoints(slow, nil), yunxin.WithPlan(c.plan)), c.group)
				began := time.Now()
				var callers sync.WaitGroup
				for i := range 5 * c.limit {
					callers.Go(calls[i%len(calls)])
				}
				callers.Wait()
				assert.Len(t, server.Requests(), 5*c.limit)
				assert.Zero(t, countRateLimited(server))
				assert.InEpsilon(t, 4*c.period, time.Since(began), 0.15, "most of the quota is used")
			})
		})
	}
}

func TestRateLimitedReplyPausesEveryCallerForTheBlock(t *testing.T) {
	for group, block := range map[standin.Group]time.Duration{standin.Messages: 10 * time.Second, standin.Batches: time.Minute} {
		synctest.Test(t, func(t *testing.T) {
			// The client believes in a greater quota than the server grants.
			server := newServer(standin.Config{Quotas: map[standin.Group]standin.Quota{group: {Limit: 3, Period: 5 * time.Second, Block: block}}})
			client := newClient(t, inMemory(server))
			var callers sync.WaitGroup
			for range 6 {
				callers.Go(callsOf(t.Context(), client, group)[0])
				synctest.Wait() // until it has had its reply, or waits
			}
			time.Sleep(5 * time.Second)
			began := time.Now()
			_, err := client.GetAccount(t.Context(), "ada")
			require.NoError(t, err)
			assert.Zero(t, time.Since(began), "other groups go on")
			callers.Wait()

			assert.Len(t, server.Messages(), 6)
			assert.Equal(t, 1, countRateLimited(server))
			requests := server.Requests()
			assert.InEpsilon(t, block, requests[5].Time.Sub(requests[3].Time), 0.01)
		})
	}
}

func TestCallerWhoCannotWaitOutTheBlockIsToldAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := newServer(standin.Config{Quotas: map[standin.Group]standin.Quota{standin.Messages: {Limit: 0}}})
		client, began := newClient(t, inMemory(server)), time.Now()
		ctx, cancel := context.WithTimeout(t.Context(), 3*time.Second)
		defer cancel()

		_, err := client.SendMessage(ctx, adaToBob, hello)
		assert.ErrorIs(t, err, yunxin.ErrRateLimited)
		wait, _ := retry.RetryAfter(err)
		assert.Equal(t, 10*time.Second, wait)
		_, err = client.SendMessage(ctx, adaToBob, hello)
		assert.ErrorIs(t, err, freq.ErrLimited)
		assert.Len(t, server.Requests(), 1)
		assert.Zero(t, time.Since(began))
	})
}
