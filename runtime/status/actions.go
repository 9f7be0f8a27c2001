package status

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/retrygen/retrygen/runtime/durable"
	"github.com/retrygen/retrygen/runtime/freq"
)

const maxForm = 64 << 10

// A badRequest is a mistake in a form, in words that are safe to show.
type badRequest string

func (b badRequest) Error() string { return string(b) }

func (h *handler) serveAction(w http.ResponseWriter, r *http.Request) {
	var err error = badRequest("Send a URL-encoded form of at most 64 KiB.")
	if r.Body = http.MaxBytesReader(w, r.Body, maxForm); r.ParseForm() == nil && len(r.PostForm) > 0 {
		err = h.act(r.Context(), r.PostForm.Get)
	}
	switch code, message := explain(r.Context(), err); {
	case err == nil && wantsJSON(r):
		w.WriteHeader(http.StatusNoContent)
	case err == nil:
		// Only the browser knows the path, which http.StripPrefix or a proxy may have changed.
		w.Header().Set("Location", "?"+r.URL.RawQuery)
		w.WriteHeader(http.StatusSeeOther)
	case wantsJSON(r):
		http.Error(w, message, code)
	default:
		h.servePage(w, r, code, message)
	}
}

// explain words an action's error without quoting it.
func explain(ctx context.Context, err error) (code int, message string) {
	bad, isBad := errors.AsType[badRequest](err)
	switch {
	case err == nil:
		return http.StatusOK, ""
	case isBad:
		return http.StatusBadRequest, string(bad)
	case errors.Is(err, durable.ErrNotFound):
		return http.StatusNotFound, "No stored call has that ID. One that succeeded is not kept."
	case errors.Is(err, durable.ErrStatus):
		return http.StatusConflict, "The call's status does not allow that."
	}
	slog.WarnContext(ctx, "retrygen: an action on the status page failed", "error", err)
	return http.StatusInternalServerError, "That failed. The program's log says why."
}

func (h *handler) act(ctx context.Context, form func(field string) string) error {
	action := form("action")
	if h.runner != nil {
		switch action {
		case "pause":
			return h.onQueue(ctx, form("queue"), h.runner.Pause)
		case "resume":
			return h.onQueue(ctx, form("queue"), h.runner.Resume)
		case "run-now":
			return onCall(ctx, form("id"), h.runner.RunNow)
		case "rerun":
			return onCall(ctx, form("id"), h.runner.Rerun)
		case "delete":
			return onCall(ctx, form("id"), h.runner.Delete)
		}
	}
	if h.limiter == nil || action != "set-rate" && action != "reset" {
		return badRequest("This page has no such action. Those on a queue need status.WithRunner, and those on a rule status.WithLimiter.")
	}
	rules := h.limiter.Rules()
	i := slices.IndexFunc(rules, func(r freq.Rule) bool { return r.Name == form("rule") })
	switch {
	case i < 0:
		return badRequest("No rule has that name.")
	case action == "reset":
		return h.limiter.Reset(ctx, rules[i].Name)
	}
	rate, err := parseRate(strings.TrimSpace(form("rate")), rules[i].Inflight > 0)
	if err != nil {
		return err
	}
	return h.limiter.SetRate(ctx, rules[i].Name, rate)
}

// onQueue refuses a name that the page does not show, as pausing a misspelling would stop nothing.
func (h *handler) onQueue(ctx context.Context, name string, do func(context.Context, string) error) error {
	counts, err := h.runner.Counts(ctx)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(counts, func(c durable.Count) bool { return c.Name == name }) {
		return badRequest("No queue has that name.")
	}
	return do(ctx, name)
}

func onCall(ctx context.Context, text string, do func(context.Context, durable.ID) error) error {
	id, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
	if err != nil {
		return badRequest("A call's ID is a whole number.")
	}
	return do(ctx, durable.ID(id))
}

// parseRate reads "100/1m", or "100" for calls in flight. No text is the zero rate.
func parseRate(text string, inflight bool) (freq.Rate, error) {
	if text == "" {
		return freq.Rate{}, nil
	}
	number, duration, hasPeriod := strings.Cut(text, "/")
	limit, err := strconv.Atoi(number)
	period, _ := time.ParseDuration(duration)
	switch valid := err == nil && limit > 0; {
	case inflight && (!valid || hasPeriod):
		return freq.Rate{}, badRequest("Write how many calls may be in flight, such as 10.")
	case !inflight && (!valid || period <= 0):
		return freq.Rate{}, badRequest("Write the rate as a number and a duration, such as 100/1s or 5000/24h.")
	}
	return freq.Rate{Limit: limit, Period: period}, nil
}
