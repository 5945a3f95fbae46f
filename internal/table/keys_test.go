package table

import (
	"encoding/json"
	"fmt"
	"math/rand"
	"testing"
	"testing/quick"

	"github.com/stretchr/testify/require"
)

func TestAWrappedKeyHasItsValuesText(t *testing.T) {
	unwraps := func(value string, noise []byte) bool {
		quoted, err := json.Marshal(value)
		require.NoError(t, err)
		for _, form := range []string{`%s`, `{"id":%s}`, `{"schema":{},"payload":%s}`, `{"payload":{"id":%s},"schema":null}`} {
			require.Equal(t, value, string(keyText(fmt.Appendf(nil, form, quoted))), form)
		}
		broken := append([]byte(`{"id":}`), noise...)
		return string(keyText(broken)) == string(broken)
	}
	require.NoError(t, quick.Check(unwraps, &quick.Config{Rand: rand.New(rand.NewSource(1))}))
	require.Equal(t, "a,b", string(keyText([]byte("Struct{id=a,b}"))))
	require.True(t, isCompound(keyText([]byte("Struct{id=1,shop=north}"))))
}
