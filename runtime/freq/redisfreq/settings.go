package redisfreq

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"maps"
	"regexp"
	"sync"
	"sync/atomic"
	"time"

	"github.com/retrygen/retrygen/runtime/freq/internal/step"
)

// On a sharded server a run cannot see the settings. They are read again once they are
// settingsFresh old, and keys wait for that once they are twice as old.
const settingsFresh = 200 * time.Millisecond

// settingsScript stores its argument. batch.lua has checked that no other came first.
var settingsScript = step.Script{Format: "s1", Lua: `
local function run(key, _, _, _, arg)
  redis.call('SET', key, arg)
  return ''
end
`}

// settings is what SetRate and Reset have done to whole rules. One key holds it for all the
// rules of a prefix: a version, a space, and a JSON object of [limit, period, reset] by name.
type settings struct {
	store *store
	name  string
	known atomic.Pointer[edition]

	mu        sync.Mutex
	readAt    time.Time
	reading   bool
	postponed []step.Key
}

// An edition is the settings under one version.
type edition struct {
	version string
	rules   map[string][3]int64 // by the name that stands in their keys
}

func (s *settings) open(st *store) {
	s.store, s.name = st, st.keys.settings()
	s.known.Store(new(edition))
}

func (e *edition) of(rule string) step.Setting {
	if len(e.rules) == 0 {
		return step.Setting{}
	}
	stored := e.rules[string(appendName(make([]byte, 0, 64), rule))]
	setting := step.Setting{Reset: max(stored[2], 0)}
	if stored[0] > 0 && stored[1] >= 0 {
		setting.Rate = step.Rate{Limit: stored[0], Period: stored[1]}
	}
	return setting
}

var versionInText = regexp.MustCompile(`^[0-9A-Za-z]*`)

// learn takes the text that Redis holds. It returns false if that has the version with
// which a run was turned back, so that sending the run again would not help.
func (s *settings) learn(text, sent string) bool {
	e := &edition{version: versionInText.FindString(text)}
	if json.Unmarshal([]byte(text[len(e.version):]), &e.rules) != nil {
		e.rules = nil // Something else is under the key, and the next change replaces it.
	}
	s.known.Store(e)
	return e.version != sent
}

// postpone reports whether a key has to wait until the settings have been read. It is then sent.
func (s *settings) postpone(key step.Key) bool {
	s.mu.Lock()
	age := time.Since(s.readAt)
	read, wait := age >= settingsFresh && !s.reading, age >= 2*settingsFresh
	if s.reading = s.reading || read; wait {
		s.postponed = append(s.postponed, key)
	}
	s.mu.Unlock()
	if read {
		s.store.Send(s.newRequest(nil, s.read))
	}
	return wait
}

// read ends a reading. If that failed, the keys go on with the settings that are known.
func (s *settings) read(error) {
	s.mu.Lock()
	keys := s.postponed
	s.readAt, s.reading, s.postponed = time.Now(), false, nil
	s.mu.Unlock()
	for _, key := range keys {
		s.store.Send(key)
	}
}

// A settingsRequest reads the settings, and may change them. It is a [step.Key].
type settingsRequest struct {
	*settings
	address step.Address
	edit    func(rules map[string][3]int64) // nil only reads
	done    func(error)
	written string
}

func (s *settings) newRequest(edit func(map[string][3]int64), done func(error)) *settingsRequest {
	return &settingsRequest{s, step.Address{Script: &settingsScript, Names: [2]string{s.name, s.name}}, edit, done, ""}
}

func (q *settingsRequest) Address() *step.Address { return &q.address }

func (q *settingsRequest) Encode(arg []byte, _ step.Setting, _ int) []byte {
	if q.edit == nil {
		return arg
	}
	rules := map[string][3]int64{}
	maps.Copy(rules, q.known.Load().rules)
	q.edit(rules)
	text, _ := json.Marshal(rules) // Such a map cannot fail.
	q.written = rand.Text() + " " + string(text)
	return append(arg, q.written...)
}

func (q *settingsRequest) Decode(reply step.Reply) bool {
	if q.edit != nil && reply.Err == nil {
		q.learn(q.written, "")
	}
	q.done(reply.Err)
	return false
}

func (s *store) Change(ctx context.Context, rule string, edit func(*step.Setting)) (step.Setting, error) {
	var setting step.Setting
	done := make(chan error, 1)
	s.Send(s.settings.newRequest(func(rules map[string][3]int64) {
		name := string(appendName(nil, rule))
		setting = (&edition{rules: rules}).of(rule)
		edit(&setting)
		if rules[name] = [3]int64{setting.Rate.Limit, setting.Rate.Period, setting.Reset}; setting == (step.Setting{}) {
			delete(rules, name)
		}
	}, func(err error) { done <- err }))
	select {
	case err := <-done:
		return setting, err
	case <-ctx.Done():
		return step.Setting{}, ctx.Err()
	}
}
