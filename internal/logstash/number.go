package logstash

import (
	"bytes"
	"math"
	"strconv"
	"strings"
)

// digits is a positive number written as 0.text times ten to the power point.
type digits struct {
	text  []byte
	point int
}

// shortestDigits returns the fewest digits that read back as f, or n digits when n is positive.
func shortestDigits(buffer []byte, f float64, n int) digits {
	mantissa, exponent, _ := bytes.Cut(strconv.AppendFloat(buffer, f, 'e', n-1, 64), []byte("e"))
	power, _ := strconv.Atoi(string(exponent))
	if len(mantissa) > 1 {
		mantissa = append(mantissa[:1], mantissa[2:]...)
	}
	return digits{bytes.TrimRight(mantissa, "0"), power + 1}
}

// appendPlain writes the number with at least one digit on each side of the point.
func (d digits) appendPlain(dst []byte) []byte {
	switch {
	case d.point <= 0:
		return append(appendRepeated(append(dst, "0."...), '0', -d.point), d.text...)
	case d.point >= len(d.text):
		return append(appendRepeated(append(dst, d.text...), '0', d.point-len(d.text)), ".0"...)
	default:
		return append(append(append(dst, d.text[:d.point]...), '.'), d.text[d.point:]...)
	}
}

func appendRepeated(dst []byte, b byte, n int) []byte {
	for range n {
		dst = append(dst, b)
	}
	return dst
}

// appendDouble writes f as JRuby's Float#to_s or Java's Double.toString does.
func (r *runtime) appendDouble(dst []byte, f float64, s style) []byte {
	if math.IsNaN(f) {
		return append(dst, "NaN"...)
	}
	if math.Signbit(f) {
		dst = append(dst, '-')
		f = -f
	}
	switch {
	case f == 0:
		return append(dst, "0.0"...)
	case math.IsInf(f, 0):
		return append(dst, "Infinity"...)
	}
	var buffer [32]byte
	d := shortestDigits(buffer[:0], f, 0)
	if r.oldJDK && oldJDKMayDiffer(f) {
		d = oldJDKDigits(f)
	}
	if s == sprintfStyle {
		if d.point > -3 && d.point <= 7 {
			return d.appendPlain(dst)
		}
		return strconv.AppendInt(append(digits{d.text, 1}.appendPlain(dst), 'E'), int64(d.point-1), 10)
	}
	if d.point > -4 && d.point < 20 {
		return d.appendPlain(dst)
	}
	if d.point == 20 {
		d = d.rounded(15)
	}
	dst = digits{d.text, 1}.appendPlain(dst)
	power, sign := d.point-1, "e+"
	if power < 0 {
		power, sign = -power, "e-"
	}
	dst = append(dst, sign...)
	if power < 10 {
		dst = append(dst, '0')
	}
	return strconv.AppendInt(dst, int64(power), 10)
}

// rounded keeps n digits, rounding half up.
func (d digits) rounded(n int) digits {
	if len(d.text) <= n {
		return d
	}
	if d.text[n] >= '5' {
		return digits{d.text[:n], d.point}.next()
	}
	return digits{bytes.TrimRight(d.text[:n], "0"), d.point}
}

// next adds one in the last place.
func (d digits) next() digits {
	text := bytes.TrimRight(d.text, "9")
	if len(text) == 0 {
		return digits{[]byte("1"), d.point + 1}
	}
	text[len(text)-1]++
	return digits{text, d.point}
}

// appendDecimal writes Trino's text for a decimal as Ruby's or Java's BigDecimal does.
func appendDecimal(dst []byte, text string, s style) []byte {
	unsigned, negative := strings.CutPrefix(text, "-")
	whole, fraction, _ := strings.Cut(unsigned, ".")
	unscaled := strings.TrimLeft(whole+fraction, "0")
	point := len(unscaled) - len(fraction)
	switch {
	case unscaled == "" && s == sprintfStyle:
		return append(dst, '0')
	case unscaled == "":
		return append(dst, "0.0"...)
	case s == sprintfStyle && point > -6:
		return append(dst, text...)
	case negative:
		dst = append(dst, '-')
	}
	if s != sprintfStyle {
		dst = append(append(dst, "0."...), strings.TrimRight(unscaled, "0")...)
		return strconv.AppendInt(append(dst, 'e'), int64(point), 10)
	}
	dst = append(dst, unscaled[0])
	if len(unscaled) > 1 {
		dst = append(append(dst, '.'), unscaled[1:]...)
	}
	return strconv.AppendInt(append(dst, 'E'), int64(point-1), 10)
}
