package check

import (
	"errors"
	"fmt"
	"go/types"
	"net/http"
	"slices"
	"strings"

	"github.com/retrygen/retrygen/gen/internal/directive"
	"github.com/retrygen/retrygen/gen/internal/load"
	"github.com/retrygen/retrygen/gen/internal/model"
	"github.com/retrygen/retrygen/runtime/freq"
)

// followFunc finds the function of a follow= that names no profile.
func (c *wrapperChecker) followFunc(l *line, text string) (types.Object, *types.Signature, error) {
	want := "a profile (" + strings.Join(freq.Profiles(), ", ") + "), or a function from an http.Header or the result to (freq.Report, bool)"
	object, sig, err := c.function(l, text, want, func(sig *types.Signature) bool {
		results := sig.Results()
		return sig.Params().Len() == 1 && (sig.TypeParams().Len() == 0 || !takesHeader(sig)) &&
			results.Len() == 2 && isNamed(results.At(0).Type(), model.FreqPath, "Report") && isBool(results.At(1).Type())
	})
	if meant := directive.Closest(text, freq.Profiles()); meant != "" && err != nil {
		err = fmt.Errorf("unknown profile %q; did you mean %s?", text, meant)
	} else if errors.Is(err, load.ErrNoPackage) {
		err = fmt.Errorf("unknown profile %q; want %s", text, want)
	}
	return object, sig, err
}

func (r valueReader) follow(text string) (model.Field, error) {
	if text == "" {
		return model.Field{Code: call(freqName("FollowHeaders")), Value: freq.FollowHeaders()}, nil
	}
	if slices.Contains(freq.Profiles(), text) {
		return model.Field{Code: call(freqName("FollowProfile"), text), Value: freq.FollowProfile(text)}, nil
	}
	object, sig, err := r.followFunc(r.line, text)
	if err != nil || !takesHeader(sig) {
		return model.Field{Code: call(freqName("FollowReports")), Value: freq.FollowReports()}, err
	}
	standIn := func(http.Header) (freq.Report, bool) { return freq.Report{}, false }
	return model.Field{Code: call(freqName("FollowFunc"), object), Value: freq.FollowFunc(standIn)}, nil
}

func takesHeader(sig *types.Signature) bool {
	return isNamed(sig.Params().At(0).Type(), "net/http", "Header")
}

// reporter fits a rule's follow= to a method, if that names a function of the result.
func (c *wrapperChecker) reporter(m *model.Method, l *line) *model.ResultFunc {
	word := l.Word("follow")
	if word == nil || word.Value == "" || slices.Contains(freq.Profiles(), word.Value) {
		return nil
	}
	object, sig, _ := c.followFunc(l, word.Value)
	if takesHeader(sig) {
		return nil
	}
	fn, err := c.resultFunc(m, word.Value, object, sig)
	if err != nil && l.shared {
		c.refuse(word, fmt.Errorf("%w; name one that fits, or leave %s out with for= or //freq:off", err, m.Name))
	} else if err != nil {
		c.refuse(word, fmt.Errorf("%w; name one that fits", err))
	}
	return fn
}
