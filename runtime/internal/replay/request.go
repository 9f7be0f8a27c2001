package replay

import (
	"io"
	"net/http"
	"net/url"
	"reflect"
)

// request gives each retry the *http.Request as it was before the first attempt. That
// attempt has the caller's own headers, to which an http.Client adds its jar's cookies.
type request struct {
	passive
	found found // here, so that one allocation serves both

	original *http.Request
	body     io.ReadCloser
	bodyNode *node // nil if the body is passed as it is, or comes from GetBody

	url    url.URL
	header []headerLine
	room   [6]headerLine // so that saving a usual header allocates nothing more
}

// A headerLine is one value of a header. A key with no value has a meaning of its own:
// it keeps net/http from adding that header.
type headerLine struct {
	key, value string
	hasValue   bool
}

// scanRequest searches only the body, as GetBody and Cancel are net/http's own.
func (s *scanner) scanRequest(v reflect.Value) *node {
	req := v.Interface().(*http.Request)
	r := &request{original: req, body: req.Body}
	if req.URL != nil {
		r.url = *req.URL
	}
	r.header = r.room[:0]
	for key, values := range req.Header {
		if len(values) == 0 {
			r.header = append(r.header, headerLine{key: key})
		}
		for _, value := range values {
			r.header = append(r.header, headerLine{key, value, true})
		}
	}
	if req.GetBody == nil && hasBody(req) {
		from := len(s.streams)
		r.bodyNode = s.scan(reflect.ValueOf(&r.body).Elem(), traitsOf(reflect.TypeFor[io.ReadCloser]()))
		s.qualify(from, ".Body")
	}
	return s.add(&r.found, reflect.ValueOf(req), r)
}

// next runs after that of the body's stream, which was found first.
func (r *request) next(first bool) (_ any, err error) {
	body, replaced := r.body, false
	if r.bodyNode != nil {
		var built reflect.Value
		built, replaced = new(builder).build(r.bodyNode, reflect.ValueOf(body))
		body = built.Interface().(io.ReadCloser)
	}
	if first && !replaced {
		return nil, nil
	}
	req := new(*r.original)
	if req.Body = body; first {
		return req, nil
	}
	if req.URL != nil {
		req.URL = new(r.url)
	}
	if req.Header != nil {
		req.Header = make(http.Header, len(r.header))
	}
	for _, line := range r.header {
		if line.hasValue {
			req.Header[line.key] = append(req.Header[line.key], line.value)
		} else {
			req.Header[line.key] = nil
		}
	}
	if hasBody(req) && req.GetBody != nil {
		req.Body, err = req.GetBody()
	}
	return req, err
}

// closeBody is for a request that was never sent, whose body net/http promises to close.
func (r *request) closeBody() {
	if r.body != nil {
		r.body.Close()
	}
}

func hasBody(req *http.Request) bool { return req.Body != nil && req.Body != http.NoBody }
