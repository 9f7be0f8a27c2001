package failure

import (
	"crypto/tls"
	"crypto/x509"
	"io"
	"net"
	"net/url"
	"reflect"
	"strings"
	"syscall"
)

// Connect reports whether err proves that the request never reached the application.
func Connect(err error) bool {
	return signs(err)&unsent != 0 && furthestBranch(err) == noSignOfSending
}

// Timeout reports whether the network, or a deadline inside the client, timed out.
func Timeout(err error) bool { return signs(err)&timedOut != 0 }

// IO reports whether the transport failed in any way that another try may cure.
func IO(err error) bool { return signs(err)&anyIO != 0 }

// HungUp reports whether err's chain holds io.EOF, which is how a RoundTripper
// reports a server that closed the connection without a reply. It is also a
// stream's ordinary end, so the caller must know that a reply was awaited.
func HungUp(err error) bool { return signs(err)&endOfFile != 0 }

// StreamDeclined reports whether err reads as HTTP/2's promise that the server
// did not process the request: REFUSED_STREAM, or a graceful GOAWAY. Unlike
// [Connect] it accepts a plain error that no http.Client has wrapped, whose text
// could be a reply's body, so the caller must know that no reply came.
func StreamDeclined(err error) bool { return signs(err)&streamDeclined != 0 }

// Untrusted reports whether the server's or a proxy's certificate was rejected.
func Untrusted(err error) bool { return signs(err)&untrusted != 0 }

// A sign is a set of things that an error shows about the transport.
type sign uint8

const (
	unsent sign = 1 << iota
	timedOut
	broken
	untrusted
	endOfFile
	streamDeclined

	anyIO = unsent | timedOut | broken
)

// Winsock's numbers. On Windows, syscall.ECONNRESET and its kin are invented
// values that no socket returns; elsewhere no errno is this large.
const (
	wsaConnAborted syscall.Errno = 10053
	wsaConnReset   syscall.Errno = 10054
	wsaTimedOut    syscall.Errno = 10060
	wsaConnRefused syscall.Errno = 10061
)

func signs(err error) sign {
	var t transportReader
	switch {
	case !walk(err, t.addLink):
		return 0
	case t.found&untrusted != 0:
		return untrusted // another try will not help, even if it happened while connecting to a proxy
	}
	return t.found
}

// A transportReader gathers signs link by link.
type transportReader struct {
	found    sign
	inClient bool // the link before was the *url.Error of an http.Client
}

func (t *transportReader) addLink(link error) {
	t.found |= signsOfType(link)
	if e, ok := link.(interface{ Timeout() bool }); ok && e.Timeout() {
		t.found |= timedOut
	}
	// Another party's Error method may be slow, or quote a reply.
	pkg := indirect(reflect.TypeOf(link)).PkgPath()
	switch {
	case link == io.EOF && t.inClient: //nolint:errorlint // one link of a chain that is being walked
		t.found |= broken
	case pkg == "net/http" || strings.HasSuffix(pkg, "/http2"):
		t.found |= signsOfText(link.Error())
	case reflect.TypeOf(link) == plainType:
		found := signsOfText(link.Error())
		if !t.inClient {
			found &^= unsent // an SDK may have made this error from a gateway's reply
		}
		t.found |= found
	}
	_, t.inClient = link.(*url.Error) //nolint:errorlint // one link of a chain that is being walked
}

//nolint:errorlint // one link of a chain that is being walked
func signsOfType(link error) sign {
	switch e := link.(type) {
	case *tls.CertificateVerificationError, x509.UnknownAuthorityError, x509.HostnameError, x509.CertificateInvalidError:
		return untrusted
	case *net.DNSError:
		return unsent
	case *net.OpError:
		switch e.Op {
		case "dial", "proxyconnect":
			return unsent
		case "read", "write":
			return broken
		}
	case syscall.Errno:
		switch e {
		case syscall.ECONNREFUSED, wsaConnRefused:
			return unsent
		case syscall.ECONNRESET, syscall.ECONNABORTED, syscall.EPIPE, wsaConnReset, wsaConnAborted:
			return broken
		case wsaTimedOut:
			return timedOut
		}
	}
	switch link {
	case io.EOF:
		return endOfFile
	case io.ErrUnexpectedEOF:
		return broken
	}
	return 0
}

// signsOfText knows the failures for which net/http exports no value or type.
// It looks only at how a text starts, as the rest may quote the server.
func signsOfText(text string) sign {
	text, noReplay := strings.CutPrefix(text, "http2: Transport: cannot retry err [")
	starts := func(prefix string) bool { return strings.HasPrefix(text, prefix) }
	streamError, isStreamError := strings.CutPrefix(text, "stream error: stream ID ")
	switch {
	case text == "net/http: TLS handshake timeout":
		return unsent | timedOut
	case isStreamError && strings.HasPrefix(strings.TrimLeft(streamError, "0123456789"), "; REFUSED_STREAM"),
		starts("http2: Transport received Server's graceful shutdown GOAWAY"):
		return unsent | streamDeclined | broken
	case isStreamError, noReplay, starts("http2: Transport received "), starts("http2: server sent GOAWAY"),
		starts("http2: client connection lost"), starts("http: server closed idle connection"):
		return broken
	}
	return 0
}
