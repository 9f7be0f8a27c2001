package step

// A Script is an algorithm's part in Redis.
type Script struct {
	// Format is the part of its keys' names that gives their kind and version.
	Format string
	// Hashed says that keys' values are stored as digests.
	Hashed bool
	// Lua defines
	//
	//	local function run(key, sideKey, stored, side, arg, now)
	//
	// which is called once for each key of a batch. The two keys lie in one slot;
	// stored and side are their values, or false if they hold no string. The argument
	// is what Replica.Encode wrote, and now is Redis's time in Unix microseconds. It
	// returns any string, which Replica.Decode gets, or nil if a key holds something
	// else. A run that the client sends again is not run again.
	Lua string
}

// A Replica is what one process knows of a key that a Store holds. It is called
// under the key's lock. A key has one run under way at most, so each Encode is
// followed by its Decode, unless the run fails or has to be encoded again. A run that
// failed may still have reached Redis.
type Replica interface {
	// Encode appends the script's argument.
	Encode(arg []byte, run *Run) []byte
	// Decode gives each Take of the run its Answer. It returns false if the reply is
	// not understood.
	Decode(reply string, run *Run) bool
	// Setting returns the key's own rate, or the zero Rate, and a number that grows
	// when the key is reset.
	Setting() Setting
	// Share is the part of the key that this process may use alone from now on. The
	// shares of all processes add up to 1 at most. It is not known if this process has
	// not used the key lately.
	Share(r Rate, now int64) (share float64, known bool)
	// Counter returns a new Counter that starts from what the replica knows, and allows
	// that share of what is left and of what is to come. Held is as in Run.
	Counter(r Rate, now int64, share float64, held int64) Counter
}

// A Setting is what SetRate and Reset have done to a rule or a key.
type Setting struct {
	Rate  Rate  // zero for none
	Reset int64 // grows with each reset; 0 before the first
}

// A Run is one key's part in one round trip.
type Run struct {
	Requests []*Request // in order; there may be none
	Rate     Rate       // the rule's, unless the key has its own
	Reset    int64      // the rule's Setting.Reset: what was counted under a lower one is void
	Process  int64      // random and positive, and exact in a double
	Held     int64      // the Inflight permits that this process holds
	Now      int64      // of the Encode or the Decode
	// ServerTime is the script's now. It is set for Decode.
	ServerTime int64
	// Again may be set by Decode, to ask for another run even if there is no request.
	Again bool
}

// A Request is an Ask or an Update on its way to a Store. Its Kind says which.
type Request struct {
	Update
	Ask Ask

	// More is how many permits other calls of that priority wait for. As many of them
	// as there is room for are granted with Ask.Cost.
	More int64
	// Spare is how many further permits the process would like to lease, for calls that
	// may come within LeaseLife. They are granted only if that can harm nobody.
	Spare int64
	// Ahead allows permits that are not due until this long from now.
	Ahead int64
	// Claims says that a Take that is not granted in full keeps a place, for ClaimLife past
	// the time when it should be back. Other processes must leave room for a claim of higher
	// priority, or of the same priority that has Waited longer.
	Claims bool
	Waited int64

	Answer Answer
}

// Repeats reports whether q and other are the same plain Take, so that a script can decide
// them as one.
func (q *Request) Repeats(other *Request) bool {
	return q.isPlainTake() && other.isPlainTake() && q.Ask == other.Ask && q.Ahead == other.Ahead
}

func (q *Request) isPlainTake() bool {
	return q.Kind == Take && q.More+q.Spare+q.Waited == 0 && !q.Claims
}

// An Answer is a Store's verdict on a Take.
type Answer struct {
	Verdict
	// Grants holds Ask.Cost permits or more if the Take passed, earliest first. Append
	// to it, as it comes with room for one.
	Grants []Grant
}

// A Grant is permits that calls may use.
type Grant struct {
	Permits int64
	Wait    int64 // until the last of them is due; it may be negative
	Spacing int64 // between one of them and the next
	// Ticket goes to each call that uses them, with the call's own Cost and Open.
	// Its Mark is the last permit's, and Stride less for each one before that.
	Ticket Ticket
	Stride int64
}

const (
	// LeaseLife is how long after they are due unused permits are cancelled, in nanoseconds.
	LeaseLife = 10_000_000
	// PollEvery is the longest that a process with waiters lets pass between its runs.
	PollEvery = 500_000_000
	// ClaimLife is how long a claim outlasts the time when its process should be back.
	ClaimLife = 250_000_000
	// RenewEvery is how often a process tells the store of the permits that it holds. They
	// lapse ten seconds after it last did.
	RenewEvery = 3_000_000_000
	// MinMemory is the least time for which a process remembers its use of a shared key.
	MinMemory = 2_000_000_000
)
