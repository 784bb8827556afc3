package bundle

import (
	"bytes"
	"cmp"
	"compress/zlib"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	flatbuffers "github.com/google/flatbuffers/go"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/qtool-dev/qtool/internal/protobuf"
)

// SectionAlignment is what each section of a .litertlm file starts at a multiple of.
const SectionAlignment = 16 << 10

// A .litertlm file has its magic, three numbers of a version, where its header ends, the header, and then the sections.
const (
	magic                          = "LITERTLM"
	versionAt, headerEndAt, header = 8, 24, 32
	majorVersion                   = 1

	mostSections, mostTokenizerBytes = 256, 256 << 20
)

// The slots of the header's tables, and the kinds of section that qtool reads.
const (
	rootSections, sectionsList                             = 1, 0
	sectionItems, sectionBegin, sectionEnd, sectionKind    = 0, 1, 2, 3
	itemKey, itemValue, valueText                          = 0, 2, 0
	kindModel, kindSentencePiece, kindMetadata, kindTokens = 3, 4, 5, 6
)

// entry is what the header says of a section. It has its bounds at beginAt and endAt.
type entry struct {
	Section
	kind           byte
	begin, end     uint64
	beginAt, endAt int
}

func readLiteRTLM(data []byte) (*Bundle, error) {
	if len(data) < header {
		return nil, errors.New("it ends within its header")
	} else if version := binary.LittleEndian.Uint32(data[versionAt:]); version != majorVersion {
		return nil, fmt.Errorf("it has the format version %d, and this qtool reads version %d", version, majorVersion)
	}
	end := binary.LittleEndian.Uint64(data[headerEndAt:])
	if end < header || end > uint64(len(data)) {
		return nil, fmt.Errorf("its header should end at byte %d, and the file has %d", end, len(data))
	}
	head := data[:end:end]
	entries, err := readHeader(head)
	if err != nil {
		return nil, err
	}
	b := &Bundle{write: func(w io.Writer) error { return writeLiteRTLM(w, head, entries) }}
	slices.SortStableFunc(entries, func(a, b *entry) int { return cmp.Compare(a.begin, b.begin) })
	for i, e := range entries {
		if e.begin < end || e.end < e.begin || e.end > uint64(len(data)) {
			return nil, fmt.Errorf("section %d should lie from byte %d to %d, but only those from %d to %d are left for it", i+1, e.begin, e.end, end, len(data))
		}
		switch e.Data, end = data[e.begin:e.end:e.end], e.end; e.kind {
		case kindModel:
			b.Models = append(b.Models, &e.Section)
		case kindSentencePiece:
			b.Tokenizer = func() ([]byte, error) { return e.Data, nil }
		case kindTokens:
			b.Tokenizer = func() ([]byte, error) { return inflate(e.Data) }
		case kindMetadata:
			b.readStart(e.Data)
		}
	}
	return b, nil
}

// table reads a FlatBuffer through its library, which panics on an offset that leads outside.
type table struct{ flatbuffers.Table }

// field returns the position of a field, or 0.
func (t table) field(slot int) flatbuffers.UOffsetT {
	if offset := t.Offset(flatbuffers.VOffsetT(4 + 2*slot)); offset != 0 {
		return t.Pos + flatbuffers.UOffsetT(offset)
	}
	return 0
}

func (t table) at(position flatbuffers.UOffsetT) table {
	return table{flatbuffers.Table{Bytes: t.Bytes, Pos: t.Indirect(position)}}
}

func (t table) children(slot int) (tables []table) {
	if t.field(slot) == 0 {
		return nil
	}
	list := t.Indirect(t.field(slot))
	for i := range flatbuffers.UOffsetT(min(t.GetUint32(list), mostSections+1)) {
		tables = append(tables, t.at(list+4+4*i))
	}
	return tables
}

func readHeader(head []byte) (entries []*entry, err error) {
	defer func() {
		if recover() != nil {
			err = errors.New("its header points outside itself")
		}
	}()
	root := table{flatbuffers.Table{Bytes: head}}.at(header)
	sections := root.at(root.field(rootSections)).children(sectionsList)
	if len(sections) > mostSections {
		return nil, fmt.Errorf("its header lists over %d sections", mostSections)
	}
	for i, t := range sections {
		begin, end := t.field(sectionBegin), t.field(sectionEnd)
		if begin == 0 || end == 0 {
			return nil, fmt.Errorf("its header does not say where section %d lies", i+1)
		}
		e := &entry{Section{Name: Decoder}, t.GetByteSlot(4+2*sectionKind, 0), t.GetUint64(begin), t.GetUint64(end), int(begin), int(end)}
		for _, item := range t.children(sectionItems) {
			if string(item.ByteVector(item.field(itemKey))) == "model_type" {
				value := item.at(item.field(itemValue))
				e.Name = modelName(fmt.Sprintf("%.100s", value.ByteVector(value.field(valueText))))
			}
		}
		entries = append(entries, e)
	}
	return entries, nil
}

func writeLiteRTLM(w io.Writer, head []byte, entries []*entry) error {
	parts, end := [][]byte{slices.Clone(head)}, len(head)
	for _, e := range entries {
		gap := make([]byte, -end&(SectionAlignment-1))
		binary.LittleEndian.PutUint64(parts[0][e.beginAt:], uint64(end+len(gap)))
		parts, end = append(parts, gap, e.Data), end+len(gap)+len(e.Data)
		binary.LittleEndian.PutUint64(parts[0][e.endAt:], uint64(end))
	}
	for _, part := range parts {
		if _, err := w.Write(part); err != nil {
			return err
		}
	}
	return nil
}

// inflate unpacks a tokenizer.json, which follows its size.
func inflate(section []byte) (plain []byte, err error) {
	const sizeBytes = 8
	reader, err := zlib.NewReader(bytes.NewReader(section[min(sizeBytes, len(section)):]))
	if err == nil {
		plain, err = io.ReadAll(io.LimitReader(reader, mostTokenizerBytes))
	}
	if err == nil && uint64(len(plain)) != binary.LittleEndian.Uint64(section) {
		err = errors.New("it has another size than it says")
	}
	if err != nil {
		return nil, fmt.Errorf("the bundle's tokenizer is damaged (%w); download or export the bundle again, or give --tokenizer", err)
	}
	return plain, nil
}

// readStart finds the start token in LlmMetadata: a list of ids, packed or not, or else a text.
func (b *Bundle) readStart(metadata []byte) {
	const startToken, tokenIDs, tokenText, ids = 1, 1, 2, 1
	start := fieldOf(metadata, startToken)
	b.StartText = string(fieldOf(start, tokenText))
	for list := fieldOf(fieldOf(start, tokenIDs), ids); len(list) > 0; {
		id, size := protowire.ConsumeVarint(list)
		if size < 0 {
			return
		}
		b.StartTokens, list = append(b.StartTokens, int(int32(id))), list[size:]
	}
}

// fieldOf joins the contents of each occurrence of a field, which is how protobuf merges them.
func fieldOf(message []byte, wanted protowire.Number) []byte {
	fields, _ := protobuf.Parse(message)
	return slices.Concat(fields.Values(wanted)...)
}
