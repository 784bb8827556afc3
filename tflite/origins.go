package tflite

import (
	"hash/crc32"

	"github.com/qtool-dev/qtool/ir"
)

// Origins are a FlatBuffer of qtool's own among a model's metadata. It numbers the tensors of all subgraphs in one run.
const (
	originsName    = "qtool_origins"
	originsVersion = 1

	originsVersionSlot = 0
	originsEntries     = 1

	originTensor = 0
	originCheck  = 1 // of the tensor's own name
	originName   = 2 // absent if it is the tensor's own
	originScale  = 3
	originShift  = 4
)

func nameCheck(v *ir.Value) int32 { return int32(crc32.ChecksumIEEE([]byte(v.Name))) }

func encodeOrigins(tensors []*ir.Value) []byte {
	b := newBuilder(0, 0)
	var entries []offset
	for i, v := range tensors {
		if v.Origin != nil {
			entry := fields{originTensor: int32(i), originCheck: nameCheck(v), originScale: list(b, v.Origin.Scale), originShift: list(b, v.Origin.Shift)}
			if v.Origin.Name != v.Name {
				entry[originName] = b.CreateSharedString(v.Origin.Name)
			}
			entries = append(entries, b.table(entry))
		}
	}
	if entries == nil {
		return nil
	}
	b.Finish(b.table(fields{originsVersionSlot: int32(originsVersion), originsEntries: b.CreateVectorOfTables(entries)}))
	return b.FinishedBytes()
}

func readOrigins(root table, tensors []*ir.Value) {
	if version := root.int(originsVersionSlot); version != originsVersion {
		root.fail("it has version %d, and this qtool reads version %d; use a newer qtool", version, originsVersion)
	}
	for _, entry := range root.children(originsEntries) {
		// Another tool may have renumbered the tensors since, and kept the metadata.
		i := entry.int(originTensor)
		if i < 0 || i >= len(tensors) || !root.spend(len(tensors[i].Name)) || nameCheck(tensors[i]) != scalar[int32](entry, originCheck, 0) {
			continue
		}
		origin := &ir.Origin{Name: tensors[i].Name, Scale: vector[float32](entry, originScale), Shift: vector[float32](entry, originShift)}
		if entry.field(originName) != 0 {
			origin.Name = entry.text(originName)
		}
		tensors[i].Origin = origin
	}
}
