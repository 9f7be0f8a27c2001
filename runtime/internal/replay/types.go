package replay

import (
	"context"
	"crypto/tls"
	"io"
	"log/slog"
	"net/http"
	"net/netip"
	"net/url"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/retrygen/retrygen/internal/streamrule"
)

var (
	contextType = reflect.TypeFor[context.Context]()
	errorType   = reflect.TypeFor[error]()
	objectType  = reflect.TypeFor[map[string]any]()
	requestType = reflect.TypeFor[*http.Request]()
)

// streamKind returns the kind of stream that a t is, or 0.
func streamKind(t reflect.Type) kinds {
	switch {
	case writes(t):
		return writers
	case reads(t), isCursor(t):
		return sources
	case t.Kind() == reflect.Chan, t.Kind() == reflect.Func && !isService(t):
		return callbacks
	}
	return 0
}

func reads(t reflect.Type) bool {
	return implements[io.Reader](t) || t.Kind() == reflect.Interface && implements[io.WriterTo](t)
}

func writes(t reflect.Type) bool {
	return implements[io.Writer](t) || implements[io.WriterAt](t)
}

// isCursor spells out streamrule.CursorMethods. Given a variable, MethodByName would
// make the linker keep every exported method of the program.
func isCursor(t reflect.Type) bool {
	advances := func(m reflect.Method, ok bool) bool {
		if !ok || m.Type.NumOut() == 0 {
			return false
		}
		inputs := len(slices.DeleteFunc(slices.Collect(m.Type.Ins()), func(in reflect.Type) bool { return in == contextType }))
		if t.Kind() != reflect.Interface {
			inputs-- // the receiver
		}
		if m.Type.IsVariadic() {
			inputs--
		}
		first, last := m.Type.Out(0), m.Type.Out(m.Type.NumOut()-1)
		return streamrule.Advances(inputs, last.Kind() == reflect.Bool || last == errorType, first == t || reflect.PointerTo(first) == t)
	}
	return advances(t.MethodByName("Next")) || advances(t.MethodByName("Recv")) ||
		advances(t.MethodByName("Receive")) || advances(t.MethodByName("Scan"))
}

type httpDoer interface {
	Do(*http.Request) (*http.Response, error)
}

// isService reports a type that a call uses but does not send, and that many calls
// share. A struct that merely embeds one may have streams of its own.
func isService(t reflect.Type) bool {
	s := t
	if s.Kind() == reflect.Pointer {
		s = s.Elem()
	}
	return actsAsService(t) && (s.Kind() != reflect.Struct || !slices.ContainsFunc(fieldsOf(s), func(f reflect.StructField) bool {
		return f.Anonymous && actsAsService(f.Type)
	}))
}

func actsAsService(t reflect.Type) bool {
	return t.Implements(contextType) || t == errorType || implements[http.RoundTripper](t) || implements[httpDoer](t) ||
		t == reflect.TypeFor[*tls.Config]() || t == reflect.TypeFor[*slog.Logger]()
}

// isLocked reports a struct that is or holds a type from sync or sync/atomic, or
// points to a mutex. It leaves out the empty markers that only ask vet to forbid copying.
func isLocked(t reflect.Type) bool {
	switch {
	case t.Kind() == reflect.Pointer:
		return t.Elem().PkgPath() == "sync" && implements[sync.Locker](t)
	case isSync(t), t.Size() > 0 && implements[sync.Locker](reflect.PointerTo(t)):
		return true
	case t.Kind() == reflect.Array:
		return isLocked(t.Elem())
	case t.Kind() == reflect.Struct:
		for f := range t.Fields() {
			if isLocked(f.Type) {
				return true
			}
		}
	}
	return false
}

// isImmutable reports whether attempts may share a t, as they cannot write through it
// or it is made to be shared. The listed types hold pointers that nothing writes to.
func isImmutable(t reflect.Type) bool {
	switch t {
	case reflect.TypeFor[*time.Location](), reflect.TypeFor[netip.Addr](), reflect.TypeFor[*url.Userinfo]():
		return true
	}
	switch t.Kind() {
	case reflect.Array:
		return isImmutable(t.Elem())
	case reflect.Struct:
		return isService(t) || !slices.ContainsFunc(fieldsOf(t), func(f reflect.StructField) bool { return !isImmutable(f.Type) })
	}
	return isService(t) || t.Kind() <= reflect.Complex128 || t.Kind() == reflect.String
}

func isSync(t reflect.Type) bool { return t.PkgPath() == "sync" || t.PkgPath() == "sync/atomic" }

func implements[I any](t reflect.Type) bool { return t.Implements(reflect.TypeFor[I]()) }

func has[I any](value any) bool {
	_, ok := value.(I)
	return ok
}
