package cron_test

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"
	_ "time/tzdata"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/retrygen/retrygen/runtime/freq"
	"github.com/retrygen/retrygen/runtime/retry"
	"github.com/retrygen/retrygen/runtime/retry/cron"
)

func ExampleNew() {
	policy := retry.Policy{Max: 3, Backoff: cron.New("13,37,58 * * * * ?")}
	wait, _ := policy.Wait(retry.Attempt{At: time.Date(2030, 1, 1, 12, 0, 20, 0, time.UTC)})
	fmt.Println(wait)
	// Output: 17s
}

func TestRetriesAtEachFiring(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var seconds []int
		_, _ = retry.Do(t.Context(), retry.Policy{Max: 4, On: []retry.Condition{retry.Status(429)}, Backoff: cron.New("13,37,58 * * * * ?")}, func(context.Context) (int, error) {
			seconds = append(seconds, time.Now().Second())
			return 0, &retry.HTTPError{StatusCode: 429}
		})
		assert.Equal(t, []int{0, 13, 37, 58, 13}, seconds)
	})
}

func TestZones(t *testing.T) {
	tokyoNoon := retry.Attempt{At: time.Date(2030, 1, 1, 12, 0, 0, 0, time.FixedZone("JST", 9*3600))}
	assert.Equal(t, 10*time.Hour, cron.New("0 13 * * *").Wait(tokyoNoon))
	assert.Equal(t, time.Hour, cron.New("TZ=Asia/Tokyo 0 13 * * *").Wait(tokyoNoon))
}

func TestNextFiringIsLaterAcrossClockChanges(t *testing.T) {
	backoff := cron.New("TZ=Europe/Berlin 0 30 2 * * ?")
	for _, day := range []time.Time{time.Date(2030, 3, 30, 0, 0, 0, 0, time.UTC), time.Date(2030, 10, 26, 0, 0, 0, 0, time.UTC)} {
		for at := day; at.Before(day.Add(72 * time.Hour)); at = at.Add(5 * time.Minute) {
			wait := backoff.Wait(retry.Attempt{At: at})
			require.Positive(t, wait, at)
			require.LessOrEqual(t, wait, 25*time.Hour, at)
		}
	}
}

func TestBadSpecs(t *testing.T) {
	for spec, want := range map[string]string{
		"0 0 0 30 2 ?":           "never fires",
		"TZ=UTC":                 "want five or six fields",
		"":                       "want five or six fields",
		"0 0 0 1 1 ? 2030":       "want five or six fields",
		"@daily":                 "want five or six fields",
		"61 * * * * ?":           "61",
		"TZ=Mars/Base * * * * *": "Mars/Base",
	} {
		policy := retry.Policy{Backoff: cron.New(spec)}
		assert.ErrorContains(t, policy.Validate(), want, spec)
	}
	leapDay := retry.Policy{Backoff: cron.New("0 0 0 29 2 ?")}
	assert.NoError(t, leapDay.Validate())
}

func TestSixFieldsThatDialectsReadDifferently(t *testing.T) {
	for spec, advice := range map[string]string{
		"0 0 9 ? * 2":                 "name the days",
		"TZ=Asia/Tokyo 0 0 9 * * 1-5": "name the days",
		"0 0 9 ? * MON,6":             "name the days",
		"0 0 9 ? * */2":               "name the days",
		"0 0 9 13 * FRI":              "put ? in one of them",
		"0 0 9 */2 * FRI":             "put ? in one of them",
		"0 12 * * ? *":                "leave the year out",
		"0 12 ? * 2 *":                "leave the year out",
	} {
		policy := retry.Policy{Backoff: cron.New(spec)}
		assert.ErrorContains(t, policy.Validate(), advice, spec)
	}
}

func TestTheAdvisedFormsFireWhenTheySay(t *testing.T) {
	tuesday := time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
	for spec, day := range map[string]int{
		"0 0 9 ? * MON": 7, "0 0 9 * * MON": 7, "0 0 9 13 * ?": 13, "0 9 * * 2": 8, "0 9 13 * FRI": 4, "0 9 3 * FRI": 3, "0 9 ? * MON": 7,
	} {
		assert.Equal(t, time.Date(2030, 1, day, 9, 0, 0, 0, time.UTC), cron.Calendar(spec).Next(tuesday).UTC(), spec)
	}
}

func ExampleCalendar() {
	midnight := cron.Calendar("TZ=America/Los_Angeles 0 0 * * *")
	rule := freq.Rule{Name: "daily", Limit: 1000, Period: 24 * time.Hour, Reset: midnight}
	fmt.Println(rule.Validate())
	fmt.Println(midnight.Next(time.Date(2030, 7, 1, 12, 0, 0, 0, time.UTC)).UTC())
	// Output:
	// <nil>
	// 2030-07-02 07:00:00 +0000 UTC
}

func TestEqualCalendarsHaveOneText(t *testing.T) {
	for _, spec := range []string{" 0  0 * * *", "TZ=UTC 0 0 * * *", "CRON_TZ=UTC 0 0 * * *"} {
		assert.Equal(t, "TZ=UTC 0 0 * * *", cron.Calendar(spec).String())
	}
}

func TestARuleReportsABadCalendar(t *testing.T) {
	rule := freq.Rule{Name: "daily", Limit: 1000, Period: 24 * time.Hour, Reset: cron.Calendar("0 0 30 2 *")}
	assert.ErrorContains(t, rule.Validate(), "never fires")
}
