package twin

import (
	"slices"
	"strconv"

	"trino2es/internal/fault"
	"trino2es/internal/index"
)

// floodBlock is what a server sets when a disk is nearly full.
const floodBlock = "index.blocks.read_only_allow_delete"

// SetClosed closes or opens the indices that a name stands for, as a lifecycle policy or their owner might.
func (s *Servers) SetClosed(name string, closed bool) {
	defer s.lock()()
	for _, x := range s.behind(name) {
		delete(x.Settings, index.ClosedSetting)
		if closed {
			x.Settings[index.ClosedSetting] = []byte(strconv.Quote("true"))
		}
	}
}

// openBehind is behind without the closed indices. It fails if that leaves none.
func (s *Servers) openBehind(name string) ([]*storedIndex, error) {
	all := s.behind(name)
	if len(all) == 0 {
		return nil, index.ErrNoIndex
	}
	open := slices.DeleteFunc(slices.Clone(all), func(x *storedIndex) bool { return x.IsClosed() })
	if len(open) == 0 {
		return nil, errClosed(all[0])
	}
	return open, nil
}

func (x *storedIndex) isReadOnly() bool { return x.Settings.Text(index.ReadOnlyBlock) == "true" }

func errBlocked(x *storedIndex) error { return fault.Permanentf("the index %s is blocked", x.Name) }

func errClosed(x *storedIndex) error { return fault.Permanentf("the index %s is closed", x.Name) }
