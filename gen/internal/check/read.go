package check

import (
	"errors"
	"fmt"
	"time"

	"github.com/retrygen/retrygen/gen/internal/directive"
	"github.com/retrygen/retrygen/gen/internal/model"
	"github.com/retrygen/retrygen/runtime/freq"
	"github.com/retrygen/retrygen/runtime/retry"
	"github.com/retrygen/retrygen/runtime/retry/cron"
)

// A valueReader reads the values of one line, in which Go names mean what they would in
// its file. A field that its methods leave unnamed is the one in the word's Usage.
type valueReader struct {
	*wrapperChecker
	line *line
}

// readWord returns the fields of the runtime that a word sets.
func (c *wrapperChecker) readWord(l *line, word *directive.Word) ([]model.Field, error) {
	r := valueReader{c, l}
	switch {
	case word.Form == directive.LimitForm:
		return r.limit(word.Value)
	case word.Form == directive.QuotaForm:
		return r.quota(word.Value)
	case word.Form == directive.FuncForm:
		return nil, c.checkFunc(l, word)
	case word.Field == "":
		return nil, nil
	}
	field, err := r.field(word)
	if field.Name == "" {
		field.Name = word.Field
	}
	return []model.Field{field}, err
}

func (r valueReader) field(word *directive.Word) (model.Field, error) {
	switch text := word.Value; word.Form {
	case directive.FlagForm:
		return plain(true), nil
	case directive.IntForm:
		return r.integer(text)
	case directive.CountForm:
		return r.count(text)
	case directive.SpanForm:
		return r.span(text)
	case directive.PercentForm:
		share, err := directive.Percent(text)
		return plain(share), err
	case directive.BackoffForm:
		return r.backoff(text)
	case directive.ConditionsForm:
		return r.conditions(text)
	case directive.BudgetForm:
		return r.budget(text)
	case directive.BreakerForm:
		return r.breaker(text)
	case directive.HedgeForm:
		return r.hedge(text)
	case directive.BeforeForm:
		return r.before(text)
	case directive.CalendarForm:
		return calendar(text)
	case directive.FollowForm:
		return r.follow(text)
	case directive.ModeForm:
		return mode(text)
	case directive.OutageForm:
		return r.outage(text)
	case directive.WaitForm:
		return r.wait(text)
	case directive.PushbackForm:
		return r.pushback(text)
	}
	panic("check: no reader for the word " + word.Key)
}

func plain(value any) model.Field { return model.Field{Code: value, Value: value} }

func renamed(name string, field model.Field) model.Field {
	field.Name = name
	return field
}

func retryName(name string) model.Name { return model.Name{Path: model.RetryPath, Name: name} }
func freqName(name string) model.Name  { return model.Name{Path: model.FreqPath, Name: name} }

func call(fn model.Expr, args ...model.Expr) model.Call { return model.Call{Func: fn, Args: args} }

// state is something that the methods under the line share, and that a group of
// wrappers shares if the line is a package's.
func (r valueReader) state(typ string, fields ...model.Field) *model.State {
	state := &model.State{Type: typ, Fields: fields}
	if r.line.onPackage {
		state.GroupID = r.line.id + ":" + model.Untitle(typ)
	}
	return state
}

func (r valueReader) budget(text string) (model.Field, error) {
	share, err := directive.Percent(text)
	return model.Field{Code: r.state("Budget", renamed("Share", plain(share))), Value: &retry.Budget{Share: share}}, err
}

func (r valueReader) breaker(text string) (model.Field, error) {
	failures, cooldown, err := r.rate(text)
	if err != nil {
		return model.Field{}, err
	}
	return model.Field{
		Code:  r.state("Breaker", renamed("Failures", failures), renamed("Cooldown", cooldown)),
		Value: &retry.Breaker{Failures: failures.Value.(int), Cooldown: cooldown.Value.(time.Duration)},
	}, nil
}

func (r valueReader) hedge(text string) (model.Field, error) {
	if text == "auto" {
		return renamed("HedgeAuto", plain(true)), nil
	}
	field, err := r.span(text)
	if err != nil {
		err = fmt.Errorf("%w; or write hedge=auto", err)
	}
	return field, err
}

func (r valueReader) limit(text string) ([]model.Field, error) {
	count, period, err := r.rate(text)
	return []model.Field{renamed("Limit", count), renamed("Period", period)}, err
}

func (r valueReader) quota(text string) ([]model.Field, error) {
	fields := []model.Field{renamed("Quota", plain(true))}
	if text == "auto" {
		return fields, nil
	}
	rate, err := r.limit(text)
	if _, _, notRate := directive.Rate(text); notRate != nil {
		err = fmt.Errorf("want auto, or a count and a duration as in 500/1m, got %q", text)
	}
	return append(fields, rate...), err
}

// cronSpec reads the expression inside cron(...).
func cronSpec(text string) (spec string, ok bool) {
	form, args, isCall := directive.Call(text)
	spec, err := directive.Text(args)
	return spec, isCall && form == "cron" && err == nil && spec != args
}

func calendar(text string) (model.Field, error) {
	spec, ok := cronSpec(text)
	if !ok {
		return model.Field{}, fmt.Errorf(`want a cron expression, as in cron("TZ=America/Los_Angeles 0 0 * * *"), got %s`, text)
	}
	return model.Field{Code: call(model.Name{Path: model.CronPath, Name: "Calendar"}, spec), Value: cron.Calendar(spec)}, nil
}

func mode(text string) (model.Field, error) {
	var names []string
	for _, mode := range []freq.Mode{freq.Standalone, freq.Cluster, freq.Hybrid} {
		if text == mode.String() {
			return model.Field{Code: freqName(model.Title(text)), Value: mode}, nil
		}
		names = append(names, mode.String())
	}
	return model.Field{}, directive.Unknown("mode", text, names, map[string]string{"misc": "hybrid", "local": "standalone", "redis": "cluster"})
}

func (r valueReader) outage(text string) (model.Field, error) {
	switch form, args, isCall := directive.Call(text); {
	case isCall && form == "local":
		count, period, err := r.rate(args)
		if err != nil {
			return model.Field{}, err
		}
		return model.Field{Code: call(freqName("Local"), count.Code, period.Code), Value: freq.Local(count.Value.(int), period.Value.(time.Duration))}, nil
	case text == "share":
		return model.Field{Value: freq.Outage{}}, nil
	case text == "local":
		return model.Field{Code: call(freqName("Whole")), Value: freq.Whole()}, nil
	case text == "pass":
		return model.Field{Code: call(freqName("Pass")), Value: freq.Pass()}, nil
	case text == "refuse":
		return model.Field{Code: call(freqName("Refuse")), Value: freq.Refuse()}, nil
	}
	return model.Field{}, directive.Unknown("choice", text, []string{"share", "local", "local(10/1s)", "pass", "refuse"}, nil)
}

func (r valueReader) wait(text string) (model.Field, error) {
	switch text {
	case "":
		return model.Field{Code: freqName("Forever"), Value: freq.Forever}, nil
	case "off":
		return model.Field{Code: freqName("NoWait"), Value: freq.NoWait}, nil
	}
	return r.span(text)
}

func (r valueReader) pushback(text string) (model.Field, error) {
	switch {
	case text != "":
		return r.span(text)
	case r.line.Word("quota") != nil:
		return model.Field{}, errors.New("a quota always heeds a server's hint, for up to an hour; remove the word, or give it a duration")
	}
	return plain(freq.DefaultPushback), nil
}
