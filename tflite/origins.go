package tflite

import (
	"hash/crc32"
	"math"
	"slices"

	"github.com/qtool-dev/qtool/ir"
)

// Origins are a FlatBuffer of qtool's own among a model's metadata. It numbers the tensors of all subgraphs in one run.
const (
	originsName    = "qtool_origins"
	originsVersion = 2 // A file with no turned value keeps version 1, which earlier releases read.

	originsVersionSlot = 0
	originsEntries     = 1

	originTensor = 0
	originCheck  = 1 // of the tensor's own name
	originName   = 2 // absent if it is the tensor's own
	originScale  = 3 // as far as it does not repeat, which it does after a reshape that flattens
	originShift  = 4 // likewise
	originTurned = 5 // negative if it is centered too
)

func nameCheck(v *ir.Value) int32 { return int32(crc32.ChecksumIEEE([]byte(v.Name))) }

func encodeOrigins(tensors []*ir.Value) []byte {
	b := newBuilder(0, 0)
	var entries []offset
	version := int32(1)
	for i, v := range tensors {
		if v.Origin != nil {
			entry := lean(fields{
				originTensor: int32(i), originCheck: nameCheck(v), originScale: period(b, v.Origin.Scale), originShift: period(b, v.Origin.Shift),
			})
			if v.Origin.Name != v.Name {
				entry[originName] = b.CreateSharedString(v.Origin.Name)
			}
			if turned := int32(v.Origin.Turned); turned > 0 {
				entry[originTurned], version = map[bool]int32{false: turned, true: -turned}[v.Origin.Centered], originsVersion
			}
			entries = append(entries, b.table(entry))
		}
	}
	if entries == nil {
		return nil
	}
	b.Finish(b.table(fields{originsVersionSlot: version, originsEntries: b.CreateVectorOfTables(entries)}))
	return b.FinishedBytes()
}

// period stores the shortest start of a list that gives the whole when it is repeated.
func period(b *builder, channels []float32) offset {
	same := func(a, b float32) bool { return math.Float32bits(a) == math.Float32bits(b) }
	for size, all := 1, len(channels); size <= all; size++ {
		if all%size == 0 && slices.EqualFunc(channels[size:], channels[:all-size], same) {
			return list(b, channels[:size])
		}
	}
	return 0
}

// channels repeats a stored period along the last axis of a shape. The verifier refuses a list that does not fit.
func (t table) channels(slot int, shape ir.Shape) []float32 {
	stored := vector[float32](t, slot)
	if last := len(shape) - 1; stored != nil && last >= 0 && shape[last] > len(stored) && t.spend(4*shape[last]) {
		return slices.Repeat(stored, shape[last]/len(stored))
	}
	return stored
}

func readOrigins(root table, tensors []*ir.Value) {
	if version := root.int(originsVersionSlot); version < 1 || version > originsVersion {
		root.fail("it has version %d, and this qtool reads up to version %d; use a newer qtool", version, originsVersion)
	}
	for _, entry := range root.children(originsEntries) {
		// Another tool may have renumbered the tensors since, and kept the metadata.
		i := entry.int(originTensor)
		if i < 0 || i >= len(tensors) {
			continue
		}
		v := tensors[i]
		if !root.spend(len(v.Name)) || nameCheck(v) != scalar[int32](entry, originCheck, 0) {
			continue
		}
		v.Origin = &ir.Origin{Name: v.Name, Scale: entry.channels(originScale, v.Shape), Shift: entry.channels(originShift, v.Shape)}
		turned := int(scalar[int32](entry, originTurned, 0))
		v.Origin.Turned, v.Origin.Centered = max(turned, -turned), turned < 0
		if entry.field(originName) != 0 {
			v.Origin.Name = entry.text(originName)
		}
	}
}
