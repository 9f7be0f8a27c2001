package failure

import (
	"encoding/binary"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/retrygen/retrygen/runtime/internal/header"
)

// An rpcError is what a gRPC or a Connect error holds.
type rpcError struct {
	code      uint64
	message   string
	retryInfo []byte      // the RetryInfo detail, still encoded; or nil
	header    http.Header // Connect only
}

// rpcStatuses gives each gRPC code's canonical HTTP status.
var rpcStatuses = [...]int{
	1: 499, 2: 500, 3: 400, 4: 504, 5: 404, 6: 409, 7: 403, 8: 429,
	9: 400, 10: 409, 11: 400, 12: 501, 13: 500, 14: 503, 15: 500, 16: 401,
}

// gRPC and Connect report two failures of their own as ResourceExhausted, the
// code for a throttle, though the server may have done the work. Only the
// message tells them apart.
var (
	tooLargeTexts = []string{
		"larger than max", "grpc: message too large", // gRPC
		"larger than configured max", "exceeds sendMaxBytes", "exceeds getURLMaxBytes", "http.MaxBytesReader limit", // Connect
	}
	streamResetTexts = []string{"stream terminated by RST_STREAM", "bandwidth exhausted: "}
)

const retryInfoName = "google.rpc.RetryInfo"

func (r *reader) addRPC(e rpcError) {
	status := e.status()
	r.addStatus(status)
	r.addHint(retryDelay(e.retryInfo))
	r.addHeader(status, e.header)
}

func (e rpcError) status() int {
	if e.code >= uint64(len(rpcStatuses)) {
		return 0
	}
	status := rpcStatuses[e.code]
	says := func(text string) bool { return strings.Contains(e.message, text) }
	switch {
	case status != http.StatusTooManyRequests:
	case slices.ContainsFunc(tooLargeTexts, says):
		return http.StatusRequestEntityTooLarge
	case slices.ContainsFunc(streamResetTexts, says):
		return http.StatusInternalServerError
	}
	return status
}

// rpcReader returns nil unless t is a gRPC or a Connect error. Methods are
// looked up by constant names only: any other lookup would make the linker keep
// every exported method of the user's program.
func rpcReader(t reflect.Type) func(reflect.Value) rpcError {
	if status, ok := t.MethodByName("GRPCStatus"); ok && isGetter(status) {
		if proto, ok := status.Type.Out(0).MethodByName("Proto"); ok && isGetter(proto) {
			return grpcReader(status, proto)
		}
	}
	code, hasCode := t.MethodByName("Code")
	details, hasDetails := t.MethodByName("Details")
	if hasCode && hasDetails && isGetter(code) && isGetter(details) && t.Implements(reflect.TypeFor[connectError]()) {
		return connectReader(code, details)
	}
	return nil
}

// grpcReader reads the google.rpc.Status message that err.GRPCStatus().Proto() returns.
func grpcReader(getStatus, getProto reflect.Method) func(reflect.Value) rpcError {
	proto := getProto.Type.Out(0)
	code, message, details := find(proto, isInt, "Code"), find(proto, isString, "Message"), find(proto, isSlice, "Details")
	if code == nil || details == nil {
		return nil
	}
	name, value := find(details.elem(proto), isString, "TypeUrl"), find(details.elem(proto), is[[]byte], "Value")

	return func(err reflect.Value) (e rpcError) {
		status := call(getProto, call(getStatus, err))
		if code, ok := code.in(status); ok {
			e.code, e.message = uint64(code.Int()), message.text(status)
		}
		list, ok := details.in(status)
		for i := 0; ok && i < list.Len() && e.retryInfo == nil; i++ {
			if value, ok := value.in(list.Index(i)); ok && strings.HasSuffix(name.text(list.Index(i)), "/"+retryInfoName) {
				e.retryInfo = value.Bytes()
			}
		}
		return e
	}
}

type connectError interface {
	Meta() http.Header
	Message() string
}

type connectDetail interface {
	Type() string
	Bytes() []byte
}

func connectReader(getCode, getDetails reflect.Method) func(reflect.Value) rpcError {
	return func(err reflect.Value) rpcError {
		own, _ := reflect.TypeAssert[connectError](err)
		e := rpcError{code: call(getCode, err).Uint(), message: own.Message(), header: own.Meta()}
		list := call(getDetails, err)
		for i := 0; i < list.Len() && e.retryInfo == nil; i++ {
			if detail, ok := reflect.TypeAssert[connectDetail](list.Index(i)); ok && detail.Type() == retryInfoName {
				e.retryInfo = detail.Bytes()
			}
		}
		return e
	}
}

func isGetter(m reflect.Method) bool { return m.Type.NumIn() == 1 && m.Type.NumOut() == 1 }

func call(getter reflect.Method, receiver reflect.Value) reflect.Value {
	return getter.Func.Call([]reflect.Value{receiver})[0]
}

// retryDelay decodes a RetryInfo message, whose one field is a Duration of
// seconds and nanoseconds.
func retryDelay(wire []byte) (time.Duration, bool) {
	const delayTag, secondsTag, nanosTag = 1<<3 | 2, 1 << 3, 2 << 3
	if len(wire) < 2 || wire[0] != delayTag || int(wire[1]) > len(wire)-2 {
		return 0, false
	}
	var nanos float64
	for delay := wire[2:][:wire[1]]; len(delay) > 0; {
		n, size := binary.Uvarint(delay[1:])
		switch {
		case size <= 0 || int64(n) < 0:
			return 0, false
		case delay[0] == secondsTag:
			nanos += float64(n) * 1e9
		case delay[0] == nanosTag:
			nanos += float64(n)
		default:
			return 0, false
		}
		delay = delay[1+size:]
	}
	return header.Duration(nanos, time.Nanosecond), true
}
