// Package freq keeps calls within a quota.
//
// A [Rule] states an allowance. A [Limiter] holds the counts: [New] keeps them in
// memory, and package redisfreq shares them across a fleet. A [Gate] is the rules
// that one kind of call must pass. Code that retrygen generates builds all three
// from //freq: directives; they work by hand as well.
//
// # Worst cases
//
// A window of N lets at most N through between its opening and its close, and so
// at most 2N-1 calls in any span of one period. A smooth rule with burst B lets
// at most N+B-1 through in any such span: with the default burst, N. If its calls
// wait, making up for late timers may add 1% of N, rounded down.
package freq
