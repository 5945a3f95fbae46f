package job

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// Names is a list of names. One name may be written without the list.
type Names []string

// UnmarshalJSON accepts a string or a list of them.
func (n *Names) UnmarshalJSON(data []byte) error {
	if jsontext.Value(data).Kind() == '"' {
		*n = make(Names, 1)
		return json.Unmarshal(data, &(*n)[0])
	}
	if json.Unmarshal(data, (*[]string)(n)) != nil {
		return errors.New("must be a name or a list of names")
	}
	return nil
}

// Scalar is a value that may be written as a number or as text, such as 500, 10% or 5m.
type Scalar string

// UnmarshalJSON accepts a number or a string.
func (s *Scalar) UnmarshalJSON(data []byte) error {
	if jsontext.Value(data).Kind() == '0' {
		*s = Scalar(data)
		return nil
	}
	if json.Unmarshal(data, (*string)(s)) != nil {
		return errors.New("must be a number or text")
	}
	return nil
}

// Duration reads the scalar as 90s, 1h30m or 2d. Empty is zero.
func (s Scalar) Duration() (time.Duration, error) {
	text, unit := strings.ToLower(strings.ReplaceAll(string(s), " ", "")), int64(1)
	if text == "" {
		return 0, nil
	}
	if days, ok := strings.CutSuffix(text, "d"); ok && !strings.ContainsAny(days, "hms") {
		text, unit = days+"h", 24
	}
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 || int64(d) > math.MaxInt64/unit {
		return 0, fmt.Errorf("%q is not a duration; write it like 30s, 5m, 2h or 1d", string(s))
	}
	return d * time.Duration(unit), nil
}

// countOf reads the scalar as a count, or as a percentage of total.
func (s Scalar) countOf(total int64) (int64, error) {
	if number, ok := strings.CutSuffix(string(s), "%"); ok {
		if share, err := strconv.ParseFloat(strings.TrimSpace(number), 64); err == nil && share >= 0 && share <= 100 {
			return int64(float64(total) * share / 100), nil
		}
	} else if count, err := strconv.ParseInt(number, 10, 64); err == nil && count >= 0 {
		return count, nil
	}
	return 0, fmt.Errorf("%q is neither a count such as 500 nor a share such as 10%%", string(s))
}
