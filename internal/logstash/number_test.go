package logstash

import (
	"math"
	"math/big"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestNumbersReadBackAsThemselves(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 5))
	for range 2000 {
		f := math.Float64frombits(random.Uint64())
		if random.IntN(2) == 0 {
			f = random.NormFloat64() * math.Pow10(random.IntN(30)-10)
		}
		decimal := new(big.Rat).SetFrac64(random.Int64N(2e6)-1e6, int64(math.Pow10(random.IntN(15))))
		for _, s := range []style{fingerprintStyle, sprintfStyle} {
			text := string(appendDecimal(nil, decimal.FloatString(14), s))
			back, ok := new(big.Rat).SetString(text)
			require.True(t, ok && back.Cmp(decimal) == 0, "%s printed as %s", decimal, text)

			// JRuby rounds this one decade to 15 digits.
			if size := math.Abs(f); math.IsNaN(f) || (size >= 1e19 && size < 1e20) {
				continue
			}
			for _, oldJDK := range []bool{false, true} {
				text := string((&runtime{oldJDK: oldJDK}).appendDouble(nil, f, s))
				back, err := strconv.ParseFloat(text, 64)
				require.NoError(t, err)
				require.Equal(t, f, back, text)
			}
		}
	}
}
