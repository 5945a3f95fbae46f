package logstash

import (
	"bytes"
	"math"
	"math/big"
	"math/bits"
	"strconv"
)

// Before Java 19, Double.toString did not always give the shortest digits: 2e23 came out as
// 1.9999999999999998E23. An id made from such a number needs the same digits.

// oldJDKMayDiffer keeps everyday numbers off the slow path.
func oldJDKMayDiffer(f float64) bool {
	const lowBits = 1<<30 - 1
	return f >= 1<<53 || f < 0x1p-1022 || (f < 0x1p-10 && math.Float64bits(f)&lowBits == 0)
}

// oldJDKDigits generates digits until what is left lies within half a unit in the last place.
func oldJDKDigits(f float64) digits {
	fraction, exponent := math.Frexp(f)
	if exponent > 53 && exponent <= 63 {
		return wholeDigits(uint64(f), exponent)
	}
	mantissa := uint64(fraction * (1 << 53))
	halfUnit := max(exponent-54, -1075)
	if mantissa == 1<<52 {
		halfUnit--
	}
	// The first guess at the power of ten follows the tangent of the logarithm at 1.5, so it may be one too high.
	power := int(math.Floor((2*fraction-1.5)*0.289529654 + 0.176091259 + float64(exponent-1)*0.301029995663981))

	// f/10^power is rest/unit, and the tolerance is margin/unit.
	shift := min(halfUnit, power)
	up, down := max(-power, 0), max(power, 0)
	odd := bits.TrailingZeros64(mantissa)
	rest := scaled(mantissa>>odd, up, exponent-53+odd-shift)
	unit := scaled(1, down, power-shift)
	margin := scaled(1, up, halfUnit-shift)
	ten := big.NewInt(10)
	tenUnits := new(big.Int).Mul(unit, ten)
	// Where all this fitted in 64 bits Java used those, with a strict upper bound and with overflow.
	narrow := rest.BitLen() < 64 && tenUnits.BitLen() < 64

	d := digits{point: power + 1}
	var digit, sum big.Int
	var low, high bool
	for first := true; !low && !high; first = false {
		digit.QuoRem(rest, unit, rest)
		rest.Mul(rest, ten)
		margin.Mul(margin, ten)
		sum.Add(rest, margin)
		low, high = rest.Cmp(margin) < 0, sum.Cmp(tenUnits) >= 0
		if narrow {
			high = sum.Cmp(tenUnits) > 0 && sum.BitLen() < 64
			if margin.BitLen() >= 64 {
				low, high = true, true
			}
		}
		if first && digit.Sign() == 0 && !high {
			d.point--
		} else {
			d.text = append(d.text, '0'+byte(digit.Int64()))
		}
		if first && (d.point < -2 || d.point > 8) {
			low, high = false, false // with an exponent there is always a second digit
		}
	}
	side := sum.Lsh(rest, 1).Cmp(tenUnits)
	if high && (!low || side > 0 || (side == 0 && digit.Bit(0) == 1)) {
		return d.next()
	}
	return digits{bytes.TrimRight(d.text, "0"), d.point}
}

// wholeDigits writes an integer in full, but for the last digits that lie far below its precision.
func wholeDigits(n uint64, bitLength int) digits {
	text := strconv.AppendUint(nil, n, 10)
	noise := len(strconv.Itoa(1<<max(bitLength-55, 0))) - 1
	d := digits{text, len(text)}.rounded(len(text) - noise)
	return digits{bytes.TrimRight(d.text, "0"), d.point}
}

// scaled returns n * 5^fives * 2^twos.
func scaled(n uint64, fives, twos int) *big.Int {
	z := new(big.Int).Exp(big.NewInt(5), big.NewInt(int64(fives)), nil)
	return z.Lsh(z.Mul(z, new(big.Int).SetUint64(n)), uint(twos))
}
