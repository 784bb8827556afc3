package dataset

import (
	"cmp"

	"github.com/qtool-dev/qtool/dataset/internal/picture"
	"github.com/qtool-dev/qtool/internal/inputfile"
	"github.com/qtool-dev/qtool/ir"
)

// photo is an image file, which is decoded only once if the shelf has room.
type photo struct {
	file inputfile.Version
	// err is why there is no file.
	err          error
	pixels, mask slot
	// These are known once it has been read.
	placed picture.Placement
	deep   bool
}

func (p *photo) read(r *imageReader, kept *shelf, buffer []byte) (ir.Tensor, error) {
	if p.err != nil {
		return ir.Tensor{}, p.err
	}
	if _, err := p.file.ReadAt(nil, 0); err != nil { // A file that has changed must fail, even if it is not needed again.
		return ir.Tensor{}, err
	}
	levels, err := kept.get(&p.pixels, func() ([]byte, error) {
		img, err := r.frame.Decode(p.file.Section())
		if err != nil {
			return nil, cmp.Or(foreignByContent(p.file), err)
		}
		if p.placed == (picture.Placement{}) { // Later, others may be reading these.
			p.placed, p.deep = img.Placement, img.Deep
		}
		return r.levels(img), nil
	})
	if err != nil {
		return ir.Tensor{}, err
	}
	return r.tensor(levels, p.placed.Frame, p.deep, buffer), nil
}

// readMask gives the class of each pixel of a photo that has been read.
func (p *photo) readMask(path string, frame picture.Frame, kept *shelf) (ir.Tensor, error) {
	shape := ir.Shape{p.placed.Frame.Y, p.placed.Frame.X}
	data, err := kept.get(&p.mask, func() ([]byte, error) {
		file, err := versionOf(path)
		if err != nil {
			return nil, err
		}
		classes, err := frame.Mask(file.Section(), p.placed)
		return ir.NewTensor(shape, classes).Data, err
	})
	if err != nil {
		return ir.Tensor{}, inFile(path, err)
	}
	return ir.Tensor{Type: ir.Type{DType: ir.Float32, Shape: shape}, Data: data}, nil
}
