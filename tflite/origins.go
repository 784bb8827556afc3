package tflite

import "github.com/qtool-dev/qtool/ir"

// Origins are a FlatBuffer of qtool's own among a model's metadata. It numbers the tensors of all subgraphs in one run.
const (
	originsName    = "qtool_origins"
	originsVersion = 1

	originsVersionSlot = 0
	originsEntries     = 1

	originTensor  = 0
	originOwnName = 1
	originName    = 2
	originScale   = 3
	originShift   = 4
)

func encodeOrigins(tensors []*ir.Value) []byte {
	b := newBuilder(0, 0)
	var entries []offset
	for i, v := range tensors {
		if v.Origin != nil {
			entries = append(entries, b.table(fields{
				originTensor: int32(i), originOwnName: b.CreateSharedString(v.Name), originName: b.CreateSharedString(v.Origin.Name),
				originScale: list(b, v.Origin.Scale), originShift: list(b, v.Origin.Shift),
			}))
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
		if i := entry.int(originTensor); i >= 0 && i < len(tensors) && tensors[i].Name == entry.text(originOwnName) {
			tensors[i].Origin = &ir.Origin{
				Name: entry.text(originName), Scale: vector[float32](entry, originScale), Shift: vector[float32](entry, originShift),
			}
		}
	}
}
