package directive

import (
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var (
	// A separator has to stand before exactly three digits, as "1,5" is a decimal
	// fraction in much of the world.
	wholeNumber = regexp.MustCompile(`^([+-]?(?:\d+(?:_\d+)*|[1-9]\d{0,2}(?:,\d{3})+))(?:(\.\d+)?([kKM]))?$`)
	multipliers = map[string]string{"k": "e3", "K": "e3", "M": "e6"}
	separators  = strings.NewReplacer("_", "", ",", "")
)

// Int reads a whole number, which may be written 10_000, 10,000, 10k or 1.5M. It must
// fit 32 bits, as the output compiles everywhere.
func Int(value string) (int, error) {
	parts := wholeNumber.FindStringSubmatch(value)
	if parts == nil && strings.Contains(value, ",") {
		return 0, fmt.Errorf("a comma may only mark thousands, as in 1,500; want a whole number, got %q", value)
	}
	var n big.Rat
	if parts != nil {
		n.SetString(separators.Replace(parts[1]) + parts[2] + multipliers[parts[3]])
	}
	switch {
	case parts == nil || !n.IsInt():
		return 0, fmt.Errorf("want a whole number such as 5, 10_000, 10k or 2M, got %q", value)
	case n.Num().CmpAbs(big.NewInt(math.MaxInt32)) > 0:
		return 0, fmt.Errorf("%s is out of range; numbers go up to %d", value, math.MaxInt32)
	}
	return int(n.Num().Int64()), nil
}

// Number reads a decimal number.
func Number(value string) (float64, error) {
	f, err := strconv.ParseFloat(value, 64)
	if err != nil || math.IsNaN(f) || math.IsInf(f, 0) {
		return 0, fmt.Errorf("want a number such as 2 or 1.5, got %q", value)
	}
	return f, nil
}

// Percent reads "50%" as 0.5.
func Percent(value string) (float64, error) {
	digits, ok := strings.CutSuffix(value, "%")
	// Moving the point, unlike dividing, gives 0.007 for 0.7%.
	share, err := Number(digits + "e-2")
	if !ok || err != nil {
		return 0, fmt.Errorf("want a percentage such as 50%%, got %q", value)
	}
	return share, nil
}

const day = 24 * time.Hour

// longUnits are those that vendors print and Go lacks.
var longUnits = map[string]time.Duration{
	"sec": time.Second, "secs": time.Second, "second": time.Second, "seconds": time.Second,
	"min": time.Minute, "mins": time.Minute, "minute": time.Minute, "minutes": time.Minute,
	"hr": time.Hour, "hour": time.Hour, "hours": time.Hour,
	"d": day, "day": day, "days": day,
	"week": 7 * day, "weeks": 7 * day,
}

var leadingTerm = regexp.MustCompile(`^([\d.]+)([a-z]+)(.*)$`)

// Duration reads a Go duration, whose first unit may also be one such as d or min.
func Duration(value string) (time.Duration, error) {
	d, err := time.ParseDuration(value)
	if err == nil {
		return d, nil
	}
	wrong := fmt.Errorf("want a duration such as 500ms, 2s, 1h30m or 7d, got %q", value)
	parts := leadingTerm.FindStringSubmatch(value)
	if parts == nil {
		return 0, wrong
	}
	if strings.HasPrefix(parts[2], "mo") {
		return 0, fmt.Errorf("months differ in length; write 30d, and for a calendar month add %s", `reset=cron("0 0 1 * *")`)
	}
	// Every long unit is a whole number of seconds, so read seconds and scale them.
	scale := int64(longUnits[parts[2]] / time.Second)
	seconds, err := time.ParseDuration(parts[1] + "s")
	if err != nil || scale == 0 || int64(seconds) > math.MaxInt64/scale {
		return 0, wrong
	}
	if parts[3] != "" {
		d, err = time.ParseDuration(parts[3])
	}
	if total := seconds*time.Duration(scale) + d; err == nil && d >= 0 && total >= 0 {
		return total, nil
	}
	return 0, wrong
}

// Rate splits "10/1s" into its count and its period. A period that is only a unit, as
// in "10/s" or "1000/day", comes back as one of that unit.
func Rate(value string) (count, period string, err error) {
	slash := strings.IndexByte(value, '/')
	if IsName(value) { // a constant's import path has slashes of its own
		slash = strings.LastIndexByte(value, '/')
	}
	if slash < 0 {
		return "", "", fmt.Errorf("want a count and a duration, as in 10/1s, got %q", value)
	}
	count, period = value[:slash], value[slash+1:]
	if _, err := Duration("1" + period); (err == nil || period == "month") && !strings.ContainsAny(period, "0123456789.") {
		period = "1" + period
	}
	return count, period, nil
}
