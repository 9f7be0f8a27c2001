// Package cron turns a cron expression into a retry backoff, or into the
// calendar of a limit. It stands apart so that other programs link no cron parser.
//
// An expression has the usual five fields, or six with the seconds first. It is
// in UTC unless it starts with a zone, as in "TZ=Europe/Berlin 30 2 * * *".
//
// Five fields are read as Unix cron reads them: weekday 0 is Sunday, and if both
// the day of the month and the weekday are given, either fires it. Schedulers
// disagree about six fields, so there weekdays must be named, as in MON-FRI, and
// one of the two day fields must be ? or *.
package cron

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	gocron "github.com/netresearch/go-cron"

	"github.com/retrygen/retrygen/runtime/freq"
	"github.com/retrygen/retrygen/runtime/retry"
)

// searchYears spans the longest gap between two 29ths of February.
const searchYears = 9

// New returns a backoff that waits until spec next fires.
// [retry.Policy.Validate] reports a spec that is wrong or never fires.
func New(spec string) retry.Backoff { return parse(spec) }

// Calendar returns the instants at which spec fires, for [freq.Rule.Reset].
// [freq.Rule.Validate] reports a spec that is wrong or never fires.
func Calendar(spec string) freq.Calendar { return parse(spec) }

type expression struct {
	text     string // with its zone, and single spaces
	schedule gocron.Schedule
	err      error
}

func parse(spec string) *expression {
	fields := strings.Fields(spec)
	if len(fields) == 0 || !strings.HasPrefix(fields[0], "TZ=") && !strings.HasPrefix(fields[0], "CRON_TZ=") {
		fields = slices.Insert(fields, 0, "TZ=UTC")
	}
	text := strings.TrimPrefix(strings.Join(fields, " "), "CRON_")
	if err := checkDialects(fields[1:]); err != nil {
		return &expression{text: text, err: fmt.Errorf("cron %q: %w", spec, err)}
	}
	parser := gocron.MustNewParser(gocron.SecondOptional | gocron.Minute | gocron.Hour |
		gocron.Dom | gocron.Month | gocron.Dow | gocron.DowOrDom).WithMaxSearchYears(searchYears)
	schedule, err := parser.Parse(text)
	switch {
	case err != nil:
		err = fmt.Errorf(`cron %q: %w; want five or six fields, as in "0 */5 * * * ?"`, spec, err)
	case schedule.Next(time.Now()).IsZero():
		err = fmt.Errorf("cron %q never fires", spec)
	}
	return &expression{text, schedule, err}
}

// checkDialects refuses six fields that would fire at other times in the
// scheduler that they may have been copied from.
func checkDialects(fields []string) error {
	if len(fields) != 6 {
		return nil
	}
	day, month, weekday := fields[3], fields[4], fields[5]
	isAny := func(field string) bool { return field == "*" || field == "?" }
	switch {
	case fields[2] == "?" || month == "?":
		return errors.New("the last field looks like a year, as in Amazon EventBridge, but six fields start with the seconds here; " +
			"leave the year out and name the weekdays")
	case strings.ContainsAny(weekday, "0123456789"):
		return errors.New("schedulers number weekdays differently (2 is Monday in Quartz and Tuesday in Unix cron); " +
			"name the days, as in MON-FRI or SUN,WED")
	case !isAny(day) && !isAny(weekday):
		return errors.New("schedulers differ on whether the day of the month and the weekday must both match; " +
			"put ? in one of them, or leave out the seconds to fire on either, as Unix cron does")
	}
	return nil
}

func (e *expression) Validate() error { return e.err }

func (e *expression) String() string { return e.text }

func (e *expression) Next(t time.Time) time.Time { return e.schedule.Next(t) }

func (e *expression) Wait(failed retry.Attempt) time.Duration {
	return e.Next(failed.At).Sub(failed.At)
}
