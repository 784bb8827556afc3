package bundle

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"strings"
)

// headerBytes is the size of a file's header in an archive, up to its name.
const headerBytes = 30

// member is a file of a .task, which may be a .task itself.
type member struct {
	zip.FileHeader
	Section
	inner *Bundle
}

// readTask reads a zip archive of stored files. It returns nil for any other file, and for an archive with no model.
func readTask(data []byte, depth int) (*Bundle, error) {
	const mostDepth, mostPadding = 2, 8
	start := bytes.Index(data[:min(len(data), mostPadding+4)], []byte("PK\x03\x04"))
	if start < 0 || depth > mostDepth || isModel(data) {
		return nil, nil
	}
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) || !beginsWith(data, start, archive) { // The names never become paths.
		return nil, errors.New("it begins as a zip archive, but has no sound list of its files")
	}
	var members []*member
	b, end := &Bundle{write: func(w io.Writer) error { return writeTask(w, data[:start], members) }}, int64(0)
	for _, file := range archive.File {
		begin, err := file.DataOffset()
		if err != nil || begin < end || begin > int64(len(data)) || file.CompressedSize64 > uint64(int64(len(data))-begin) {
			return nil, fmt.Errorf("its file %q is not where its list says", file.Name)
		}
		end = begin + int64(file.CompressedSize64)
		m := &member{FileHeader: file.FileHeader, Section: Section{modelName(file.Name), data[begin:end:end]}}
		if members = append(members, m); file.Method != zip.Store {
			if strings.HasSuffix(file.Name, ".tflite") || m.Section.Name != file.Name {
				return nil, fmt.Errorf("its file %q is compressed, which no runtime takes", file.Name)
			}
			continue
		}
		if crc32.ChecksumIEEE(m.Data) != file.CRC32 {
			return nil, fmt.Errorf("its file %q does not match its checksum", file.Name)
		}
		if m.inner, err = readTask(m.Data, depth+1); err != nil {
			return nil, fmt.Errorf("in its file %q, %w", file.Name, err)
		}
		b.add(m)
	}
	if b.Models == nil {
		return nil, nil
	}
	return b, nil
}

// beginsWith tells an archive's own list of files from that of one inside it, which is found if its end is cut off.
func beginsWith(data []byte, start int, archive *zip.Reader) bool {
	if len(archive.File) == 0 || len(data) < start+headerBytes {
		return false
	}
	begin, err := archive.File[0].DataOffset()
	lengths := binary.LittleEndian.Uint32(data[start+headerBytes-4:]) // of the name and the extra field
	return err == nil && int(begin) == start+headerBytes+int(lengths>>16+lengths&0xffff)
}

func (b *Bundle) add(m *member) {
	switch {
	case m.inner != nil:
		for _, s := range m.inner.Models {
			s.Name, b.Models = m.Section.Name+"/"+s.Name, append(b.Models, s)
		}
	case isModel(m.Data):
		b.Models = append(b.Models, &m.Section)
	case m.Section.Name == "TOKENIZER_MODEL":
		b.Tokenizer = func() ([]byte, error) { return m.Data, nil }
	}
}

// writeTask pads each file's header so that its contents are aligned, since runtimes map them in place.
func writeTask(w io.Writer, prefix []byte, members []*member) error {
	const alignment, paddingField, hasDescriptor = 16, 0xd935, 8
	if _, err := w.Write(prefix); err != nil {
		return err
	}
	archive, end := zip.NewWriter(w), len(prefix)
	archive.SetOffset(int64(end))
	for _, m := range members {
		h, data := m.FileHeader, m.Data
		if m.inner != nil {
			var inner bytes.Buffer
			if err := m.inner.Write(&inner); err != nil {
				return err
			}
			data = inner.Bytes()
		}
		if h.Flags &^= hasDescriptor; h.Method == zip.Store {
			h.CRC32, h.CompressedSize64, h.UncompressedSize64 = crc32.ChecksumIEEE(data), uint64(len(data)), uint64(len(data))
		}
		padding := make([]byte, -(end+headerBytes+len(h.Name)+4)&(alignment-1))
		h.Extra = slices.Concat(binary.LittleEndian.AppendUint32(nil, uint32(len(padding))<<16|paddingField), padding)
		end += headerBytes + len(h.Name) + len(h.Extra) + len(data)
		contents, err := archive.CreateRaw(&h)
		if err == nil {
			_, err = contents.Write(data)
		}
		if err != nil {
			return err
		}
	}
	return archive.Close()
}
