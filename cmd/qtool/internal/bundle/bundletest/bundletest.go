// Package bundletest makes bundles for tests.
package bundletest

import (
	"archive/zip"
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"hash/crc32"
	"slices"

	flatbuffers "github.com/google/flatbuffers/go"
)

// The kinds of section in a .litertlm file.
const (
	Opaque, Model, SentencePiece, Metadata, Tokenizer = 1, 3, 4, 5, 6
)

// Part is a section of a .litertlm file, or a file of a .task.
type Part struct {
	Kind byte
	Name string
	Data []byte
}

// Deflated is a tokenizer.json as a section.
func Deflated(json []byte) Part {
	packed := bytes.NewBuffer(binary.LittleEndian.AppendUint64(nil, uint64(len(json))))
	w := zlib.NewWriter(packed)
	_, _ = w.Write(json)
	_ = w.Close()
	return Part{Kind: Tokenizer, Data: packed.Bytes()}
}

// LiteRTLM packs the parts with no gaps, which keeps the file small.
func LiteRTLM(parts ...Part) []byte {
	const prefix = 32
	end := prefix + len(header(parts, 1))
	file := binary.LittleEndian.AppendUint64([]byte("LITERTLM\x01\x00\x00\x00\x05\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00"), uint64(end))
	file = append(file, header(parts, end)...)
	for _, p := range parts {
		file = append(file, p.Data...)
	}
	return file
}

func header(parts []Part, begin int) []byte {
	type offset = flatbuffers.UOffsetT
	b := flatbuffers.NewBuilder(0)
	table := func(fields ...offset) offset {
		b.StartObject(len(fields))
		for slot, field := range fields {
			b.PrependUOffsetTSlot(slot, field, 0)
		}
		return b.EndObject()
	}
	var sections []offset
	for _, p := range parts {
		var items offset
		if p.Name != "" {
			items = b.CreateVectorOfTables([]offset{table(b.CreateString("model_type"), 0, table(b.CreateString(p.Name)))})
		}
		b.StartObject(4)
		b.PrependUOffsetTSlot(0, items, 0)
		b.PrependUint64Slot(1, uint64(begin), 0)
		b.PrependUint64Slot(2, uint64(begin+len(p.Data)), 0)
		b.PrependByteSlot(3, p.Kind, 0)
		sections, begin = append(sections, b.EndObject()), begin+len(p.Data)
	}
	b.Finish(table(0, table(b.CreateVectorOfTables(sections))))
	return b.FinishedBytes()
}

// Task stores the parts in a zip archive, after four bytes of padding as MediaPipe's have.
func Task(parts ...Part) []byte {
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	for _, p := range parts {
		size := uint64(len(p.Data))
		w, _ := archive.CreateRaw(&zip.FileHeader{Name: p.Name, CRC32: crc32.ChecksumIEEE(p.Data), CompressedSize64: size, UncompressedSize64: size})
		_, _ = w.Write(p.Data)
	}
	_ = archive.Close()
	return slices.Concat(make([]byte, 4), file.Bytes())
}
