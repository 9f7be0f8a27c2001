package status

import (
	"context"
	"encoding/json"
	"log/slog"
	"sync"
	"time"

	"github.com/retrygen/retrygen/runtime/durable"
	"github.com/retrygen/retrygen/runtime/freq"
)

const (
	readTimeout  = 2 * time.Second // so that the page still answers while a store is away
	stoppedShown = 5               // failed calls, and as many that were set aside, for each queue
)

// A report is all that the page and the JSON show. No field may hold a key's value, an
// argument or an error's text.
type report struct {
	Time       time.Time      `json:"time"`
	Unreadable []string       `json:"unreadable,omitempty"` // the parts that are missing
	Queues     []queueReport  `json:"queues,omitempty"`
	Rules      []ruleReport   `json:"rules,omitempty"`
	Members    []memberReport `json:"members,omitempty"`
	Methods    []methodReport `json:"methods,omitempty"`
}

type queueReport struct {
	Name      string       `json:"name"`
	Paused    bool         `json:"paused"`
	Backlog   int          `json:"backlog"` // pending, running and canceled
	Pending   int          `json:"pending"`
	Running   int          `json:"running"`
	Canceled  int          `json:"canceled"`
	Failed    int          `json:"failed"`
	SetAside  int          `json:"set_aside"`
	DrainRate float64      `json:"drain_per_second"`
	Finish    seconds      `json:"finish_seconds,omitzero"` // zero unless the backlog is shrinking
	Stopped   []callReport `json:"stopped,omitempty"`
	History   series       `json:"backlog_history"`
}

type callReport struct {
	ID       durable.ID     `json:"id"`
	Status   durable.Status `json:"status"`
	Attempts int            `json:"attempts"`
}

type ruleReport struct {
	Name    string  `json:"name"`
	Kind    string  `json:"kind"` // the word that declares it
	Mode    string  `json:"mode"`
	Rate    rate    `json:"rate,omitzero"`
	Written rate    `json:"written_rate,omitzero"`
	Learned rate    `json:"learned_rate,omitzero"`
	Used    int     `json:"used"`
	Keys    int     `json:"keys"`
	Waiters int     `json:"waiters"`
	Paused  seconds `json:"paused_seconds"`
	Banned  seconds `json:"banned_seconds"`
	Outage  bool    `json:"outage"`
	History series  `json:"used_history"`

	Granted     int64  `json:"granted"` // to this process, for all keys
	PaceHistory series `json:"granted_per_second_history"`

	smooth bool
}

type memberReport struct {
	Pool       string  `json:"pool"`
	Name       string  `json:"name"`
	Breaker    string  `json:"breaker"`
	Attempts   int64   `json:"attempts"`
	Failed     int64   `json:"failed_attempts"`
	Throttles  int64   `json:"throttles"`
	RetryAfter seconds `json:"retry_after_seconds"` // what is left of the last throttle's hint
	History    series  `json:"attempts_per_second_history"`

	askedToWait time.Time
}

type methodReport struct {
	Name         string `json:"name"`
	Breaker      string `json:"breaker,omitzero"`
	Succeeded    int64  `json:"succeeded"`
	Failed       int64  `json:"failed"`
	Refused      int64  `json:"refused"`
	Attempts     int64  `json:"attempts"`
	Retries      int64  `json:"retries"`
	Throttles    int64  `json:"throttles"`
	Hedges       int64  `json:"hedges"`
	Fallbacks    int64  `json:"fallbacks"`
	History      series `json:"attempts_per_second_history"`
	RetryHistory series `json:"retries_per_second_history"`
}

// A rate has no period if it is of calls in flight.
type rate struct {
	Limit  int     `json:"limit"`
	Period seconds `json:"period_seconds,omitzero"`
}

func rateOf(r freq.Rate) rate { return rate{r.Limit, seconds(r.Period)} }

// seconds is a duration that JSON shows in seconds.
type seconds time.Duration

func (s seconds) MarshalJSON() ([]byte, error) { return json.Marshal(time.Duration(s).Seconds()) }

// read returns the present numbers, and logs what it could not read at the given level.
func (h *handler) read(ctx context.Context, level slog.Level) *report {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	r := &report{Time: time.Now()}
	var rulesErr, queuesErr error
	var wg sync.WaitGroup // one store's trouble must not use up the other's time
	if h.limiter != nil {
		wg.Go(func() { r.Rules, rulesErr = readRules(ctx, h.limiter) })
	}
	if h.runner != nil {
		wg.Go(func() { r.Queues, queuesErr = readQueues(ctx, h.runner) })
	}
	if h.recorder != nil {
		r.Methods, r.Members = h.recorder.read()
	}
	wg.Wait()
	r.noteError(ctx, level, "rules", rulesErr)
	r.noteError(ctx, level, "queues", queuesErr)
	return r
}

func (r *report) noteError(ctx context.Context, level slog.Level, part string, err error) {
	if err != nil {
		r.Unreadable = append(r.Unreadable, part)
		slog.Log(ctx, level, "retrygen: the status page cannot read the "+part, "error", err)
	}
}

// report returns what a request is shown: the present numbers, their history, and the calls
// that need an operator.
func (h *handler) report(ctx context.Context) *report {
	r := h.read(ctx, slog.LevelWarn)
	h.history.fill(r)
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	r.noteError(ctx, slog.LevelWarn, "stopped calls", readStopped(ctx, h.runner, r.Queues))
	return r
}

func readRules(ctx context.Context, limiter *freq.Limiter) (rules []ruleReport, failure error) {
	for _, rule := range limiter.Rules() {
		usage, err := limiter.Usage(ctx, rule.Name)
		if err != nil {
			failure = err
			continue
		}
		kind, written := "limit", rate{rule.Limit, seconds(rule.Period)}
		switch {
		case rule.Quota:
			kind = "quota"
		case rule.Inflight > 0:
			kind, written = "inflight", rate{Limit: rule.Inflight}
		}
		rules = append(rules, ruleReport{
			Name: rule.Name, Kind: kind, Mode: rule.Mode.String(),
			Rate: rateOf(usage.Rate), Written: written, Learned: rateOf(usage.Learned),
			Used: usage.Used, Keys: usage.Keys, Waiters: usage.Waiters,
			Paused: seconds(usage.Paused), Banned: seconds(usage.Banned), Outage: usage.Outage,
			Granted: usage.Granted, smooth: rule.Smooth,
		})
	}
	return rules, failure
}

func readQueues(ctx context.Context, runner *durable.Runner) (queues []queueReport, err error) {
	counts, err := runner.Counts(ctx)
	for _, c := range counts {
		q := queueReport{
			Name: c.Name, Paused: c.Paused,
			Pending: c.Calls[durable.Pending], Running: c.Calls[durable.Running], Canceled: c.Calls[durable.Canceled],
			Failed: c.Calls[durable.Failed], SetAside: c.Calls[durable.SetAside],
		}
		q.Backlog = q.Pending + q.Running + q.Canceled
		queues = append(queues, q)
	}
	return queues, err
}

func readStopped(ctx context.Context, runner *durable.Runner, queues []queueReport) error {
	for i, q := range queues {
		if q.Failed+q.SetAside == 0 {
			continue
		}
		calls, err := runner.ListStopped(ctx, q.Name, stoppedShown)
		if err != nil {
			return err
		}
		for _, call := range calls {
			queues[i].Stopped = append(queues[i].Stopped, callReport{call.ID, call.Status, call.Attempts})
		}
	}
	return nil
}
