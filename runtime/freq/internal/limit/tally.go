package limit

import (
	"math"
	"time"

	"github.com/retrygen/retrygen/runtime/freq/internal/step"
)

// tallyEvery spares a busy key the writing of its tally on every run.
const tallyEvery = int64(100 * time.Millisecond)

// A tally is how many permits of a key this process and the whole fleet have taken
// lately. Both numbers fade at one pace, so the shares of all processes add up to 1.
type tally struct {
	mine, fleet float64
	at          int64 // when Redis last gave fleet
	room        int64 // the permits that were then free
	unreported  int64
}

func fade(rate step.Rate, span int64) float64 {
	return math.Exp(-float64(max(span, 0)) / float64(max(rate.Period, step.MinMemory)))
}

func (t *tally) due(now int64) bool { return now-t.at >= tallyEvery }

// report notes that Redis has added the unreported permits to the fleet's.
func (t *tally) report(rate step.Rate, now int64, fleet float64, room int64) {
	t.mine = min(t.mine*fade(rate, now-t.at)+float64(t.unreported), fleet)
	t.fleet, t.at, t.room, t.unreported = fleet, now, room, 0
}

// share assumes the worst of the time since Redis last spoke: that other processes took all
// that the rule earned, and within step.MinMemory also all that was free.
func (t *tally) share(rate step.Rate, now int64) (share float64, known bool) {
	memory := max(rate.Period, step.MinMemory)
	if t.fleet == 0 || now-t.at > memory {
		return 0, false
	}
	most := t.fleet
	if rate.Period > 0 {
		most = float64(rate.Limit) * float64(memory) / float64(rate.Period)
	}
	left := fade(rate, now-t.at)
	unseen := most*(1-left) + float64(t.room)*min(float64(max(now-t.at, 0)+tallyEvery)/float64(step.MinMemory), 1)
	return t.mine * left / (t.fleet*left + unseen), true
}
