package status_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
	"weak"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/internal/queuetest"
	"github.com/retrygen/retrygen/runtime/durable"
	"github.com/retrygen/retrygen/runtime/durable/boltqueue"
	"github.com/retrygen/retrygen/runtime/freq"
	"github.com/retrygen/retrygen/runtime/retry"
	"github.com/retrygen/retrygen/runtime/status"
	"github.com/retrygen/retrygen/runtime/wrap"
)

const queueName = "<b>mail</b>"

var errUnavailable = fmt.Errorf("secret error: %w", &retry.HTTPError{StatusCode: 503})

// A program has a mailer with a running queue, and a page with actions.
type program struct {
	t       *testing.T
	engine  *boltqueue.Engine
	limiter *freq.Limiter
	runner  *durable.Runner
	client  *MailerWrapper
	queue   *MailerQueue
	page    http.Handler
	stop    func()
	mended  atomic.Bool // until then, a text that starts with "secret" fails
}

func inProgram(t *testing.T, test func(*testing.T, *program), opts ...wrap.Option) {
	synctest.Test(t, func(t *testing.T) {
		p, recorder := &program{t: t, limiter: freq.New()}, new(status.Recorder)
		var err error
		p.engine, err = boltqueue.Open(filepath.Join(t.TempDir(), "calls.db"))
		require.NoError(t, err)
		t.Cleanup(func() { _ = p.engine.Close() })
		p.runner = durable.New(p.engine, durable.WithLogger(slog.New(slog.DiscardHandler)))
		p.client, err = NewMailerWrapper(upstream(p.answer), append(opts, wrap.WithLimiter(p.limiter), wrap.WithObserver(recorder.Observer()))...)
		require.NoError(t, err)
		p.queue, err = NewMailerQueue(p.client, p.runner, MailerCallbacks{})
		require.NoError(t, err)
		p.page = status.Handler(status.WithLimiter(p.limiter), status.WithRunner(p.runner), status.WithObserved(recorder), status.WithActions())
		p.stop = queuetest.Background(t, p.runner.Run)
		test(t, p)
	})
}

func (p *program) answer(_ context.Context, text string) error {
	switch {
	case p.mended.Load():
	case text == "secret and invalid":
		return errors.New("secret error")
	case text == "ping", strings.HasPrefix(text, "secret"):
		return errUnavailable
	}
	return nil
}

func (p *program) enqueue(text string) string {
	id, err := p.queue.Send(retry.WithIdempotencyKey(p.t.Context(), "secret idempotency key"), "secret account", text)
	require.NoError(p.t, err)
	return fmt.Sprint(id)
}

func (p *program) act(fields ...string) {
	p.t.Helper()
	reply := serve(p.page, post("/", fields...))
	require.Equal(p.t, http.StatusSeeOther, reply.Code, reply.Body.String())
	synctest.Wait()
}

func post(target string, fields ...string) *http.Request {
	form := url.Values{}
	for i := 0; i < len(fields); i += 2 {
		form.Set(fields[i], fields[i+1])
	}
	r := httptest.NewRequest(http.MethodPost, target, strings.NewReader(form.Encode()))
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	return r
}

func serve(page http.Handler, r *http.Request) *httptest.ResponseRecorder {
	reply := httptest.NewRecorder()
	page.ServeHTTP(reply, r)
	return reply
}

func get(page http.Handler, target string) string {
	return serve(page, httptest.NewRequest(http.MethodGet, target, nil)).Body.String()
}

type object = map[string]any

// row returns the JSON object of that name in one part of the page.
func row(t testing.TB, page http.Handler, part, name string) object {
	t.Helper()
	var report map[string]json.RawMessage
	require.NoError(t, json.Unmarshal([]byte(get(page, "/?format=json")), &report))
	var rows []object
	require.NoError(t, json.Unmarshal(report[part], &rows), part)
	for _, r := range rows {
		if r["name"] == name {
			return r
		}
	}
	require.Failf(t, "no such row", "%s in %s", name, report[part])
	return nil
}

func TestBacklogAndItsTimeToFinish(t *testing.T) {
	inProgram(t, func(t *testing.T, p *program) {
		p.act("action", "pause", "queue", queueName)
		for range 400 {
			p.enqueue("hello")
		}
		time.Sleep(10 * time.Minute)
		queue := row(t, p.page, "queues", queueName)
		assert.Subset(t, queue, object{"paused": true, "backlog": 400.0, "pending": 400.0})
		assert.NotContains(t, queue, "finish_seconds")
		assert.InDelta(t, 61, len(queue["backlog_history"].([]any)), 1, "only the last five minutes are kept")

		p.act("action", "resume", "queue", queueName)
		time.Sleep(20*time.Second + 500*time.Millisecond)
		queue = row(t, p.page, "queues", queueName)
		assert.InDelta(t, 190, queue["backlog"], 10)
		assert.InDelta(t, 19, queue["finish_seconds"], 5, "the pause must not count")
		assert.Subset(t, row(t, p.page, "methods", "status_test.Mailer.Send"), object{"refused": 0.0, "failed": 0.0})
		assert.Regexp(t, `done in about \d+s`, get(p.page, "/"))
		assert.Regexp(t, `<polyline points="(\d+\.\d,\d+\.\d ){60}`, get(p.page, "/"))
	})
}

func TestRulesAndTheirActions(t *testing.T) {
	inProgram(t, func(t *testing.T, p *program) {
		for range 12 {
			_ = p.client.Send(t.Context(), "secret account", "hello")
		}
		assert.Subset(t, row(t, p.page, "rules", "mail"), object{"kind": "limit", "used": 10.0, "rate": object{"limit": 10.0, "period_seconds": 1.0}})
		assert.Subset(t, row(t, p.page, "methods", "status_test.Mailer.Send"), object{"succeeded": 10.0, "refused": 2.0})

		p.act("action", "reset", "rule", "mail")
		assert.NoError(t, p.client.Send(t.Context(), "secret account", "hello"))
		p.act("action", "set-rate", "rule", "mail", "rate", " 5000/24h ")
		assert.Regexp(t, `(?s)of 5,000 per 24h.*written as <b>10/1s</b>`, get(p.page, "/"))
		p.act("action", "set-rate", "rule", "mail", "rate", "")
		assert.Contains(t, get(p.page, "/"), "of 10 per 1s")
	})
}

func TestUseIsShownAgainstTheRate(t *testing.T) {
	for want, c := range map[string]struct {
		rule freq.Rule
		keys int
	}{
		`20</b>\s+of 100 per 1s<`:                       {freq.Rule{Limit: 100, Period: time.Second}, 1},
		`1,200</b>\s+of 6,000 per 1m<`:                  {freq.Rule{Limit: 6000, Period: time.Minute, Smooth: true}, 1},
		`240</b>\s+of 1,000 per 1h<`:                    {freq.Rule{Limit: 1000, Period: time.Hour}, 1},
		`20</b>\s+per 1s in all, of 100 for each key<`:  {freq.Rule{Limit: 100, Period: time.Second}, 4},
		`60</b>\s+of 1,000 per 1h, by the busiest key<`: {freq.Rule{Limit: 1000, Period: time.Hour}, 4},
		`240</b>\s+of 500 in flight<`:                   {freq.Rule{Inflight: 500}, 1},
	} {
		synctest.Test(t, func(t *testing.T) {
			limiter := freq.New()
			c.rule.Name = "rule"
			gate, err := limiter.Gate(c.rule)
			require.NoError(t, err)
			page := status.Handler(status.WithLimiter(limiter))
			time.Sleep(time.Millisecond)
			for i := range 240 { // twenty a second
				_, err := gate.Take(t.Context(), freq.Key(fmt.Sprint(i%c.keys)))
				require.NoError(t, err)
				time.Sleep(50 * time.Millisecond)
			}
			assert.Regexp(t, want, regexp.MustCompile(`(?s)<p><b>.*?</p>`).FindString(get(page, "/")))
		})
	}
}

func TestWaitersAndPauses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limiter := freq.New()
		page := status.Handler(status.WithLimiter(limiter))
		gate, err := limiter.Gate(freq.Rule{Name: "vendor", Quota: true, Limit: 5, Period: time.Second}, freq.Rule{Name: "slots", Inflight: 3})
		require.NoError(t, err)
		permit, err := gate.Acquire(t.Context(), freq.Terms{}, freq.Charge{}, freq.Charge{})
		require.NoError(t, err)
		assert.Subset(t, row(t, page, "rules", "slots"), object{"kind": "inflight", "used": 1.0, "rate": object{"limit": 3.0}})
		permit.Finish(t.Context(), freq.Reply{Throttled: true, RetryAfter: time.Minute})

		go func() { _, _ = gate.Acquire(t.Context(), freq.Terms{}, freq.Charge{}, freq.Charge{}) }()
		time.Sleep(20 * time.Second)
		rule := row(t, page, "rules", "vendor")
		assert.Subset(t, rule, object{"kind": "quota", "waiters": 1.0})
		assert.InDelta(t, 40, rule["paused_seconds"], 2)
		assert.Regexp(t, `paused 4\ds`, get(page, "/"))
	})
}

func TestActionsOnCalls(t *testing.T) {
	inProgram(t, func(t *testing.T, p *program) {
		rerun, deleted, waiting := p.enqueue("secret and invalid"), p.enqueue("secret and invalid"), p.enqueue("secret text")
		time.Sleep(time.Second)
		assert.Subset(t, row(t, p.page, "queues", queueName), object{"pending": 1.0, "failed": 2.0})
		assert.Contains(t, get(p.page, "/"), "Call "+deleted+": failed")
		assert.Subset(t, row(t, p.page, "methods", "status_test.Mailer.Send"), object{"attempts": 3.0, "failed": 2.0, "retries": 1.0})
		assert.Equal(t, http.StatusConflict, serve(p.page, post("/", "action", "delete", "id", waiting)).Code)

		p.mended.Store(true)
		p.act("action", "delete", "id", deleted)
		p.act("action", "rerun", "id", rerun)
		p.act("action", "run-now", "id", waiting)
		time.Sleep(time.Second)
		assert.Subset(t, row(t, p.page, "queues", queueName), object{"backlog": 0.0, "failed": 0.0})
		assert.Subset(t, row(t, p.page, "methods", "status_test.Mailer.Send"), object{"succeeded": 2.0})
	})
}

func TestBadActionsAreExplained(t *testing.T) {
	inProgram(t, func(t *testing.T, p *program) {
		for _, c := range []struct {
			form []string
			code int
			want string
		}{
			{[]string{"action", "dance"}, 400, "no such action"},
			{nil, 400, "URL-encoded form"},
			{[]string{"action", "pause", "queue", strings.Repeat("m", 1<<20)}, 400, "at most 64 KiB"},
			{[]string{"action", "pause", "queue", "mial"}, 400, "No queue has that name"},
			{[]string{"action", "rerun", "id", "first"}, 400, "whole number"},
			{[]string{"action", "rerun", "id", "7"}, 404, "No stored call"},
			{[]string{"action", "reset", "rule", "mial"}, 400, "No rule has that name"},
			{[]string{"action", "set-rate", "rule", "mail", "rate", "100"}, 400, "such as 100/1s"},
			{[]string{"action", "set-rate", "rule", "mail", "rate", "0/1s"}, 400, "such as 100/1s"},
		} {
			for _, target := range []string{"/", "/?format=json"} {
				reply := serve(p.page, post(target, c.form...))
				assert.Equal(t, c.code, reply.Code, c.form)
				assert.Contains(t, reply.Body.String(), c.want)
				assert.NotContains(t, reply.Body.String(), "reload", "which would repeat the action")
			}
		}
	})
}

func TestActionsNeedTheOptionAndTheSameOrigin(t *testing.T) {
	inProgram(t, func(t *testing.T, p *program) {
		pause := []string{"action", "pause", "queue", queueName}
		readOnly := status.Handler(status.WithRunner(p.runner), status.WithLimiter(p.limiter))
		assert.Equal(t, http.StatusMethodNotAllowed, serve(readOnly, post("/", pause...)).Code)
		assert.NotContains(t, get(readOnly, "/"), "<button")

		crossSite := post("/", pause...)
		crossSite.Header.Set("Sec-Fetch-Site", "cross-site")
		assert.Equal(t, http.StatusForbidden, serve(p.page, crossSite).Code)
		get(p.page, "/?action=pause&queue="+url.QueryEscape(queueName))
		assert.Equal(t, false, row(t, p.page, "queues", queueName)["paused"])

		assert.Equal(t, http.StatusNoContent, serve(p.page, post("/?format=json", pause...)).Code)
		assert.Equal(t, true, row(t, p.page, "queues", queueName)["paused"])
	})
}

func TestWorksUnderAnyPrefix(t *testing.T) {
	inProgram(t, func(t *testing.T, p *program) {
		for _, path := range []string{"/debug/retrygen", "/a/b/"} {
			request := post(path, "action", "pause", "queue", queueName)
			next, err := request.URL.Parse(serve(http.StripPrefix(path, p.page), request).Header().Get("Location"))
			require.NoError(t, err)
			assert.Equal(t, path, next.Path)
		}
		assert.NotRegexp(t, `(href|src|action)="[^?d]|url\(|@import`, get(p.page, "/"), "only a query, or data")
	})
}

func TestShowsNamesAsTextAndNothingPrivate(t *testing.T) {
	inProgram(t, func(t *testing.T, p *program) {
		_, err := p.limiter.Gate(freq.Rule{Name: `"><img src=x>`, Limit: 1, Period: time.Second})
		require.NoError(t, err)
		p.enqueue("secret and invalid")
		assert.Error(t, p.client.Send(t.Context(), "secret account", "secret text"))

		page := get(p.page, "/")
		assert.Contains(t, page, "&lt;b&gt;mail&lt;/b&gt;")
		assert.Contains(t, page, "&#34;&gt;&lt;img src=x&gt;")
		assert.Contains(t, page, "Call 1: failed")
		assert.NotRegexp(t, "<b>mail|<img|secret", page)
		assert.NotContains(t, get(p.page, "/?format=json"), "secret")
	})
}

func TestRestOfThePageOutlivesAnEngine(t *testing.T) {
	defer slog.SetDefault(slog.Default())
	var log strings.Builder
	slog.SetDefault(slog.New(slog.NewTextHandler(&log, nil)))
	inProgram(t, func(t *testing.T, p *program) {
		p.stop()
		require.NoError(t, p.engine.Close())
		_, cause := p.runner.Counts(t.Context())
		reply := serve(p.page, post("/", "action", "pause", "queue", queueName))
		assert.Equal(t, http.StatusInternalServerError, reply.Code)
		assert.Regexp(t, `(?s)That failed.*The queues could not be read.*of 10 per 1s.*</html>`, reply.Body.String())
		assert.NotContains(t, reply.Body.String(), cause.Error())
		assert.Contains(t, log.String(), cause.Error())
	})
}

func TestHandlerThatIsDroppedStopsSampling(t *testing.T) {
	recorder := new(status.Recorder)
	assert.Contains(t, get(status.Handler(status.WithObserved(recorder)), "/"), "Nothing to show yet")
	held := weak.Make(recorder)
	assert.Eventually(t, func() bool {
		runtime.GC()
		return held.Value() == nil
	}, time.Minute, time.Millisecond)
}
