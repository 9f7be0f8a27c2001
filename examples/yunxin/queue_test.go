package yunxin_test

import (
	"compress/gzip"
	"context"
	"io"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/examples/yunxin"
	"github.com/retrygen/retrygen/examples/yunxin/standin"
	"github.com/retrygen/retrygen/runtime/durable"
	"github.com/retrygen/retrygen/runtime/durable/boltqueue"
	"github.com/retrygen/retrygen/runtime/retry"
)

type sendResult = retry.Result[*yunxin.SentMessage]

// sendQueued queues the messages, and runs the queue until each has its callback.
func sendQueued(t *testing.T, client *yunxin.ClientWrapper, messages ...yunxin.Message) []sendResult {
	return runQueue(t, client, filepath.Join(t.TempDir(), "calls.db"), 0, messages...)
}

// runQueue is sendQueued on a file that already holds some calls.
func runQueue(t *testing.T, client *yunxin.ClientWrapper, file string, stored int, messages ...yunxin.Message) (results []sendResult) {
	engine, err := boltqueue.Open(file)
	require.NoError(t, err)
	defer engine.Close()
	ctx, stop := context.WithTimeout(t.Context(), time.Hour)
	defer stop()
	runner := durable.New(engine, durable.WithWorkers(1))
	queue, err := yunxin.NewClientQueue(client, runner, yunxin.ClientCallbacks{
		SendMessage: func(_ context.Context, _ durable.Call[yunxin.ClientSendMessageArgs], res sendResult) error {
			if results = append(results, res); len(results) == stored+len(messages) {
				stop()
			}
			return nil
		},
	})
	require.NoError(t, err)
	for _, message := range messages {
		_, err := queue.SendMessage(ctx, adaToBob, message)
		require.NoError(t, err)
	}
	require.NoError(t, runner.Run(ctx))
	require.Len(t, results, stored+len(messages))
	return results
}

func TestQueuedSendsOutlastABlock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		quota := standin.Quota{Limit: 2, Period: time.Second, Block: 10 * time.Second}
		server := newServer(standin.Config{Quotas: map[standin.Group]standin.Quota{standin.Messages: quota}})
		for _, res := range sendQueued(t, newClient(t, inMemory(server)), hello, hello, hello, hello) {
			assert.NoError(t, res.Err)
		}
		assert.Len(t, server.Messages(), 4)
		assert.Equal(t, 1, countRateLimited(server))
	})
}

// The first release of this SDK wrote the file, when it was no pool and its rules were
// limits. It had tried one of the two calls, and got a 502.
func TestCallsThatTheFirstReleaseQueuedStillRun(t *testing.T) {
	packed, err := os.Open("testdata/queue-v1.db.gz")
	require.NoError(t, err)
	defer packed.Close()
	unpacked, err := gzip.NewReader(packed)
	require.NoError(t, err)
	data, err := io.ReadAll(unpacked)
	require.NoError(t, err)
	file := filepath.Join(t.TempDir(), "calls.db")
	require.NoError(t, os.WriteFile(file, data, 0o600))

	synctest.Test(t, func(t *testing.T) {
		server := newServer(standin.Config{})
		results := runQueue(t, newClient(t, inMemory(server)), file, 2)
		fresh, retried := results[0], results[1]
		require.NoError(t, fresh.Err)
		require.NoError(t, retried.Err)
		assert.JSONEq(t, `{"title": "<home>", "lat": 30.2}`, string(fresh.Value.Attachment))
		assert.Equal(t, "after a 502", retried.Value.Text)
		assert.Equal(t, []int{1, 2}, []int{fresh.Attempts, retried.Attempts})
		requests := server.Requests()
		require.Len(t, requests, 2)
		assert.Equal(t, []string{"fresh", "retried"}, []string{requests[0].TraceID, requests[1].TraceID})
	})
}

func TestQueuedSendHeedsThe502Switch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := newServer(standin.Config{Fault: faults(standin.BadGatewayBefore)})
		results := sendQueued(t, newClient(t, inMemory(server), yunxin.WithoutRetryOn502()), hello)
		assert.ErrorContains(t, results[0].Err, "HTTP 502")
		assert.Len(t, server.Requests(), 1)
	})
}

func TestQueuedSendTakesAnAttachmentAsPeopleWriteIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const place = `{ "title": "<home>", "lat": 30.2 }`
		results := sendQueued(t, newClient(t, inMemory(newServer(standin.Config{}))), yunxin.Message{Type: yunxin.Location, Attachment: yunxin.Attachment(place)})
		require.NoError(t, results[0].Err)
		assert.JSONEq(t, place, string(results[0].Value.Attachment))
	})
}
