package directive

// Steps splits an expression at the dots that stand outside parentheses and quotes:
// `req.Header.Get("a.b")` has three steps.
func Steps(value string) (steps []string) {
	var (
		n     nesting
		start int
	)
	for i, r := range value {
		if n.step(r); r == '.' && n.outside() {
			steps, start = append(steps, value[start:i]), i+1
		}
	}
	return append(steps, value[start:])
}
