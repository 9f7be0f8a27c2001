package retry

import (
	"context"
	"reflect"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Do's first attempt skips the engine, so a new field that isSimple overlooks would do nothing there.
func TestIsSimpleAgreesWithTheEngine(t *testing.T) {
	always := When(func(context.Context, Attempt) bool { return true })
	policies := map[string][]Policy{
		"Max":            {{Max: 3}},
		"On":             {{On: []Condition{Any}}, {On: []Condition{Timeout}}, {On: []Condition{Status(503)}}, {On: []Condition{always}}},
		"Except":         {{Except: []Condition{always}}},
		"Backoff":        {{Backoff: Fixed(time.Second)}, {Backoff: BackoffFunc(func(Attempt) time.Duration { return 0 })}},
		"Cap":            {{Cap: time.Second}},
		"Jitter":         {{Jitter: 0.5}},
		"Timeout":        {{Timeout: time.Second}},
		"TotalTimeout":   {{TotalTimeout: time.Second}},
		"MaxRetryAfter":  {{MaxRetryAfter: time.Second}},
		"Hedge":          {{Hedge: time.Second}},
		"HedgeAuto":      {{HedgeAuto: true}},
		"Idempotent":     {{Idempotent: true}},
		"IdempotencyKey": {{IdempotencyKey: true}},
		"Replay":         {{Replay: true}},
		"KeepError":      {{KeepError: true}},
		"Budget":         {{Budget: &Budget{Share: 0.1}}},
		"Breaker":        {{Breaker: &Breaker{Failures: 1, Cooldown: time.Second}}},
		"Schedules":      {{Schedules: []Schedule{{When: []Condition{Any}}}}},
	}
	for field := range reflect.TypeFor[Policy]().Fields() {
		require.NotEmpty(t, policies[field.Name], "add a policy with %s", field.Name)
		for _, p := range policies[field.Name] {
			compiled := p.compile()
			simple, watched := p.isSimple()
			if assert.Equal(t, compiled.StartsAtOnce(), simple, field.Name); simple {
				assert.Equal(t, compiled.ReadsWire(), watched, field.Name)
			}
		}
	}
}

func TestAScheduleThatInheritsHasNothingOfItsOwn(t *testing.T) {
	p := Policy{Max: 3, Schedules: []Schedule{{When: []Condition{Any}, Inherit: true}}}
	require.NoError(t, p.Validate())
	assert.Equal(t, 3, p.compile().Schedules[0].Max)
	p.Schedules[0].Backoff = Fixed(time.Second)
	assert.ErrorContains(t, p.Validate(), "either Inherit or")
}
