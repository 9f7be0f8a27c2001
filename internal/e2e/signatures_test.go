package e2e

import (
	_ "embed"
	"fmt"
	"go/token"
	"math/rand/v2"
	"slices"
	"strings"
)

//go:embed testdata/prelude.go
var prelude string

type dice struct{ *rand.Rand }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func pick[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

// some returns up to most of the choices, in any order.
func some[T any](d dice, most int, choices ...T) (chosen []T) {
	for _, i := range d.Perm(len(choices))[:d.IntN(min(most, len(choices))+1)] {
		chosen = append(chosen, choices[i])
	}
	return chosen
}

// A goType is a type, and what directives may do with a value of it.
type goType struct {
	text        string
	keys, costs []string // with %s for the parameter
	unstorable  bool
	streaming   bool // as a result
}

var goTypes = []goType{
	{text: "string", keys: []string{"%s", `join(%s, "a, b.c")`}, costs: []string{"len(%s)", "max(1, len(%s))"}},
	{text: "ID", keys: []string{"%s"}},
	{text: "int", keys: []string{"%s"}, costs: []string{"%s"}},
	{text: "Count", keys: []string{"%s"}, costs: []string{"%s"}},
	{text: "time.Duration", keys: []string{"%s"}},
	{text: "bool", keys: []string{"%s"}},
	{text: "*Request", keys: []string{"%s.From", "%s.Owner.Owner.Size"}, costs: []string{"%s.Size", "%s.Tokens()", "weigh(%[1]s.Owner.Items, %[1]s.Size)", "len(%s.Owner.Items)"}},
	{text: "Request", keys: []string{"%s.From", "%s.Owner.From"}, costs: []string{"%s.Owner.Tokens()", "%s.Tokens()"}},
	{text: "[]byte", costs: []string{"len(%s)"}},
	{text: "map[string][]*Request", costs: []string{"len(%s)"}},
	{text: "Alias[ID]", costs: []string{"len(%s.Items)"}},
	{text: "[3]time.Time"},
	{text: "htmltemplate.HTML", keys: []string{"%s"}},
	{text: "struct{ A int `json:\"a\"`; ID }", keys: []string{"%s.A", "%s.ID"}},
	{text: "*url.URL", keys: []string{"%s.Host", `%s.Query().Get("id")`}, unstorable: true},
	{text: "template.FuncMap", unstorable: true, streaming: true},
	{text: "any", unstorable: true},
	{text: "io.ReadCloser", unstorable: true},
	{text: "*http.Response", unstorable: true},
	{text: "*Upload", unstorable: true, streaming: true},
	{text: "io.Writer", unstorable: true, streaming: true},
	{text: "Option", unstorable: true, streaming: true},
	{text: "chan<- (<-chan int)", unstorable: true, streaming: true},
	{text: "chan (<-chan int)", unstorable: true, streaming: true},
	{text: "iter.Seq2[ID, error]", unstorable: true, streaming: true},
	{text: "func(string, ...any) (n int, err error)", unstorable: true, streaming: true},
	{text: "interface{ io.Reader; Len() int }", costs: []string{"%s.Len()"}, unstorable: true, streaming: true},
}

var typeParameters = []goType{{text: "K", unstorable: true}, {text: "[]T", unstorable: true}, {text: "Page[T]", unstorable: true}}

// names are those that generated code is likely to want for itself.
var names = strings.Fields(`id Id ID req ctx context retry freq wrap durable cron time http io url strconv fmt template w q b next opts err
	args res result charge client runner callbacks string int error nil true len new any Request ErrBusy p0 p1 arg0 r0 世界 join weigh max`)

type variable struct {
	name string // "" or "_" for none
	goType
}

func (v variable) named() bool { return v.name != "" && v.name != "_" }

type method struct {
	name            string
	params, results []variable // without the context and the error
	hasContext      bool
	holdsRequest    bool
	fails           bool
	text            string
	lines           []*line
}

func (m *method) takesTimeout() bool {
	return m.hasContext && !slices.ContainsFunc(m.results, func(v variable) bool { return v.streaming })
}

func newMethod(d dice, name string, pool []goType) *method {
	m := &method{name: name, hasContext: !d.oneIn(4), fails: !d.oneIn(6)}
	free := slices.Clone(names)
	d.Shuffle(len(free), func(i, j int) { free[i], free[j] = free[j], free[i] })
	// list names the variables, or leaves them all unnamed, and spells them.
	list := func(named bool, variables ...*variable) string {
		var texts []string
		for _, v := range variables {
			if named {
				v.name, free = pick(d, free[0], free[0], free[0], free[0], "_"), free[1:]
			}
			texts = append(texts, strings.TrimSpace(v.name+" "+v.text))
		}
		return "(" + strings.Join(texts, ", ") + ")"
	}
	draw := func(most int) (variables []variable, pointers []*variable) {
		variables = make([]variable, d.IntN(most+1))
		for i := range variables {
			variables[i].goType = pick(d, pool...)
			pointers = append(pointers, &variables[i])
		}
		return variables, pointers
	}

	var params, results []*variable
	m.params, params = draw(4)
	m.results, results = draw(3)
	if m.hasContext {
		carrier := goType{text: pick(d, "context.Context", "context.Context", "Ctx", "*http.Request")}
		params = slices.Insert(params, pick(d, 0, 0, d.IntN(len(params)+1)), &variable{goType: carrier})
		m.holdsRequest = carrier.text == "*http.Request"
	}
	if last := len(m.params) - 1; last >= 0 && params[len(params)-1] == &m.params[last] && d.oneIn(4) {
		v := &m.params[last]
		v.goType = goType{text: "..." + v.text, costs: []string{"len(%s)"}, unstorable: v.unstorable}
	}
	if m.fails {
		results = append(results, &variable{goType: goType{text: pick(d, "error", "error", "Failure")}})
	}
	m.text = name + list(!d.oneIn(5), params...) + " " + list(d.oneIn(3), results...)
	return m
}

// An iface is an interface, or a struct with methods.
type iface struct {
	name, typeParams string
	isStruct         bool
	embedded         []string
	own, all         []*method
	lines            []*line
}

// A file is a random source file whose interfaces and directives are all valid.
type file struct {
	dice
	interfaces []*iface
	onPackage  []*line
	lines      []*line
	serial     int
}

// next returns a number that nothing else in the file has.
func (f *file) next() int {
	f.serial++
	return f.serial
}

func newFile(d dice) *file {
	f := &file{dice: d}
	for range 1 + d.IntN(3) {
		f.interfaces = append(f.interfaces, f.newInterface())
	}
	return f
}

func (f *file) newInterface() *iface {
	it, pool := &iface{name: fmt.Sprint(pick(f.dice, "Client", "client", "API", "客户"), f.next())}, goTypes
	it.isStruct = f.oneIn(3)
	if f.oneIn(4) {
		it.typeParams = pick(f.dice, "[K comparable, T any]", "[K ~string | ~int, T interface{ ~[]K; Len() int }]")
		pool = slices.Concat(pool, typeParameters, typeParameters)
	}
	prefixes := []string{"Get", "Put", "get"}
	if it.isStruct {
		prefixes = prefixes[:2]
		f.embedInStruct(it)
	} else {
		f.embedInInterface(it)
	}
	for range 1 + f.IntN(5) {
		m := newMethod(f.dice, fmt.Sprintf("%s%02d", pick(f.dice, prefixes...), f.next()), pool)
		m.lines = f.methodLines(m)
		it.own, it.all = append(it.own, m), append(it.all, m)
	}
	it.lines = f.interfaceLines(it)
	if f.oneIn(3) && slices.ContainsFunc(it.all, func(m *method) bool { return m.fails }) {
		f.moveToPackage(it)
	}
	return it
}

func (f *file) embedInInterface(it *iface) {
	if f.oneIn(4) {
		it.embedded, it.all = []string{"io.Closer", "interface{ io.Closer }"}, []*method{{name: "Close", fails: true}}
	}
	for _, other := range some(f.dice, 2, f.interfaces...) {
		if other.typeParams == "" && !other.isStruct {
			it.embedded, it.all = append(it.embedded, other.name), append(it.all, other.all...)
		}
	}
}

// embedInStruct embeds at most one type, as two could make a method ambiguous.
func (f *file) embedInStruct(it *iface) {
	for _, other := range some(f.dice, 1, f.interfaces...) {
		if other.typeParams != "" {
			continue
		}
		if it.embedded = []string{other.name}; other.isStruct && f.oneIn(2) {
			it.embedded[0] = "*" + other.name
		}
		it.all = slices.DeleteFunc(slices.Clone(other.all), func(m *method) bool { return !token.IsExported(m.name) })
	}
}

// moveToPackage puts a type's lines above the package clause.
func (f *file) moveToPackage(it *iface) {
	for _, l := range it.lines {
		i := slices.IndexFunc(l.words, func(word string) bool { return keyOf(word) == "for" })
		if i < 0 {
			i, l.words = len(l.words), append(l.words, "for=*")
		}
		l.words[i] = strings.Replace(l.words[i], "for=", "for="+it.name+".", 1)
	}
	f.onPackage, it.lines = append(f.onPackage, it.lines...), nil
}

func (f *file) String() string {
	var text strings.Builder
	write := func(indent string, lines []*line) {
		for _, l := range lines {
			fmt.Fprintf(&text, "%s%v\n", indent, l)
		}
	}
	write("", f.onPackage)
	text.WriteString(prelude)
	for _, it := range f.interfaces {
		text.WriteString("\n")
		write("", it.lines)
		kind, receiver := "interface", it.name
		if it.isStruct {
			kind = "struct"
		}
		fmt.Fprintf(&text, "type %s%s %s {\n", it.name, it.typeParams, kind)
		for _, embedded := range it.embedded {
			fmt.Fprintf(&text, "\t%s\n", embedded)
		}
		if !it.isStruct {
			for _, m := range it.own {
				write("\t", m.lines)
				fmt.Fprintf(&text, "\t%s\n", m.text)
			}
			text.WriteString("}\n")
			continue
		}
		text.WriteString("}\n")
		if it.typeParams != "" {
			receiver += "[K, T]"
		}
		for i, m := range it.own {
			write("", m.lines)
			fmt.Fprintf(&text, "func (%s%s) %s { panic(0) }\n", strings.Repeat("*", i%2), receiver, m.text)
		}
	}
	return text.String()
}
