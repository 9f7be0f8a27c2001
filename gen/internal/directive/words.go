package directive

// A Usage is all that the generator knows of one word. A word that sets one field
// of the runtime, with a value of a known Form, needs only its row below: it is then
// parsed, checked, written into generated code, described and explained.
type Usage struct {
	Key     string
	Flag    bool   // it may stand alone
	Example string // of a value; empty if it takes none
	Form    Form
	// Field is the field of retry.Policy, retry.Schedule or freq.Rule that it sets.
	Field string
	// Says describes a Field that is not zero, with %s for its value. It is empty
	// for words that are described together with others.
	Says   string
	Traits Trait
}

// Has reports whether the word has any of the traits.
func (u *Usage) Has(traits Trait) bool { return u.Traits&traits != 0 }

// A Form says how a word's value is read.
type Form int

// The forms.
const (
	// StructureForm is for words that shape a line or a wrapper, and that the checker
	// reads where it needs them.
	StructureForm Form = iota
	FlagForm
	IntForm
	CountForm
	SpanForm
	PercentForm
	FuncForm // a Go function, which has to fit each method
	BackoffForm
	ConditionsForm
	BudgetForm
	BreakerForm
	HedgeForm
	BeforeForm
	LimitForm
	QuotaForm
	CalendarForm
	FollowForm
	ModeForm
	OutageForm
	WaitForm
	PushbackForm
)

// A Trait says where a retry word may stand, and what it asks of a method.
type Trait int

// The traits.
const (
	NeedsContext   Trait = 1 << iota // the method must bring a context
	CutsStreams                      // it ends the context, which a streaming result still needs
	DirectOnly                       // it may not stand on a durable line
	KeptWhenQueued                   // queued calls inherit it from direct ones
	InSchedule                       // it may stand on a when= line
	OnlyInSchedule                   // it may stand nowhere else
	OnWrapper                        // it concerns the generated type, and makes nothing retry
)

// retryWords is in the order in which fields are written and described.
var retryWords = []Usage{
	{Key: "default", Flag: true},
	{Key: "off", Flag: true},
	{Key: "for", Example: "Get*,Put", Traits: InSchedule},
	{Key: "when", Example: "429", Form: ConditionsForm, Field: "When", Traits: OnlyInSchedule},
	{Key: "max", Example: "3", Form: IntForm, Field: "Max", Traits: InSchedule},
	{Key: "backoff", Example: "geometric(100ms,2)", Form: BackoffForm, Field: "Backoff", Traits: InSchedule},
	{Key: "cap", Example: "5s", Form: SpanForm, Field: "Cap", Traits: InSchedule},
	{Key: "jitter", Example: "50%", Form: PercentForm, Field: "Jitter", Traits: InSchedule},
	{Key: "before", Example: "refresh", Form: BeforeForm, Field: "Before", Traits: OnlyInSchedule},
	{Key: "on", Example: "io,5xx", Form: ConditionsForm, Field: "On", Traits: KeptWhenQueued},
	{Key: "except", Example: "501", Form: ConditionsForm, Field: "Except", Traits: KeptWhenQueued},
	{Key: "inspect", Example: "checkReply", Form: FuncForm, Traits: DirectOnly | KeptWhenQueued},
	{Key: "until", Example: "isDone", Form: FuncForm, Traits: DirectOnly | KeptWhenQueued},
	{Key: "timeout", Example: "2s", Form: SpanForm, Field: "Timeout", Traits: NeedsContext | CutsStreams | KeptWhenQueued,
		Says: "An attempt may take %s."},
	{Key: "total-timeout", Example: "10s", Form: SpanForm, Field: "TotalTimeout", Traits: NeedsContext | CutsStreams,
		Says: "The whole call may take %s."},
	{Key: "max-retry-after", Example: "30s", Form: SpanForm, Field: "MaxRetryAfter",
		Says: "It heeds a server's hint of up to %s."},
	{Key: "idempotent", Flag: true, Form: FlagForm, Field: "Idempotent", Traits: KeptWhenQueued,
		Says: "Repeating it is harmless."},
	{Key: "idempotency-key", Flag: true, Form: FlagForm, Field: "IdempotencyKey", Traits: NeedsContext,
		Says: "A call's attempts share an idempotency key."},
	{Key: "replay", Flag: true, Form: FlagForm, Field: "Replay", Traits: DirectOnly,
		Says: "Its streams and callbacks may be used again."},
	{Key: "keep-error", Flag: true, Form: FlagForm, Field: "KeepError", Traits: KeptWhenQueued,
		Says: "On giving up, it returns the last attempt's error untouched."},
	{Key: "hedge", Example: "auto", Form: HedgeForm, Field: "Hedge", Traits: NeedsContext | CutsStreams | DirectOnly,
		Says: "If an attempt has taken %s, a second may start beside it."},
	{Key: "budget", Example: "10%", Form: BudgetForm, Field: "Budget", Traits: KeptWhenQueued,
		Says: "Retries may add %s to recent calls."},
	{Key: "breaker", Example: "5/30s", Form: BreakerForm, Field: "Breaker", Traits: KeptWhenQueued},
	{Key: "key", Example: "req.Host", Traits: InSchedule},
	{Key: "fallback", Example: "fromCache", Form: FuncForm, Traits: KeptWhenQueued},
	{Key: "async", Flag: true, Form: FlagForm, Traits: DirectOnly},
	{Key: "durable", Flag: true, Example: "send-v1", Traits: InSchedule},
	{Key: "pool", Flag: true, Example: "spread", Traits: OnWrapper | DirectOnly},
	{Key: "wrapper", Example: "limited", Traits: OnWrapper | DirectOnly},
}

// freqWords is in the order in which fields are written and described.
var freqWords = []Usage{
	{Key: "off", Flag: true, Example: "app"},
	{Key: "for", Example: "Get*,Put"},
	{Key: "limit", Example: "10/1s", Form: LimitForm},
	{Key: "quota", Example: "500/1m", Form: QuotaForm},
	{Key: "smooth", Flag: true, Form: FlagForm, Field: "Smooth", Says: ", evenly spaced"},
	{Key: "burst", Example: "5", Form: CountForm, Field: "Burst", Says: ", in bursts of up to %s"},
	{Key: "reset", Example: `cron("0 0 * * *")`, Form: CalendarForm, Field: "Reset", Says: ", starting afresh at %s"},
	{Key: "inflight", Example: "8", Form: CountForm, Field: "Inflight"},
	{Key: "hold", Flag: true, Form: FlagForm, Field: "Hold", Says: ", each until its body or stream is closed"},
	{Key: "mode", Example: "cluster", Form: ModeForm, Field: "Mode", Says: ", counted %s"},
	{Key: "key", Example: "req.From"},
	{Key: "cost", Example: "len(ids)"},
	{Key: "settle", Example: "result.Usage.Tokens"},
	{Key: "follow", Flag: true, Example: "github", Form: FollowForm, Field: "Follow", Says: "; the server's replies correct it"},
	{Key: "wait", Flag: true, Example: "2s", Form: WaitForm, Field: "Wait"},
	{Key: "ban", Example: "2s", Form: SpanForm, Field: "Ban", Says: "; a refusal starts a ban of %s"},
	{Key: "extend", Flag: true, Form: FlagForm, Field: "Extend", Says: "; each call during the ban restarts it"},
	{Key: "pushback", Flag: true, Example: "1m", Form: PushbackForm, Field: "Pushback", Says: "; a server's hint pauses it for up to %s"},
	{Key: "outage", Example: "refuse", Form: OutageForm, Field: "Outage", Says: "; without Redis, %s"},
	{Key: "name", Example: "app"},
}
