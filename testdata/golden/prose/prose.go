// Package prose has comments that are not directives, and gives no output.
//
//	//retry:max=3
//	retry:
//	freq:100Hz
package prose

// retry: off by default, as a second call would bill twice.
// Retry: see the manual.
// freq: how often to poll
//retry: later
// //retry:max=3
// retry max=3 times if it fails
// retry: attempt=2
// free: cost=0
/* retry: never */
type Client interface{ Get() error }

const text = "//retry:max=3"
