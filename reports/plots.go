//go:build !noplots

package reports

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"codeberg.org/go-pdf/fpdf"
	"golang.org/x/text/encoding/charmap"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"
	"gonum.org/v1/plot/vg/vgpdf"
	"gonum.org/v1/plot/vg/vgsvg"

	"github.com/hopsim/hopsim/internal/argument"
	"github.com/hopsim/hopsim/workloads"
)

const dotsPerInch = 144 // 1920 by 1080 pixels

// File is a picture that has yet to be drawn.
type File struct {
	// Name has an extension and no folder.
	Name  string
	Write func(io.Writer) error
}

// Plots returns nine pictures of a run: banks, swizzle, box, timeline, barriers, multicast, bytes, roofline and resources.
// The names are the same for every run; a picture with nothing to show says so. Several need sm90.Options.Record.
// Formats are svg, png or pdf, and by default the first two. The only error is an unknown one.
func Plots(r *workloads.Result, formats ...string) ([]File, error) {
	if r == nil {
		return nil, argument.Missing("result")
	}
	if len(formats) == 0 {
		formats = []string{"svg", "png"}
	}
	r = analyzed(r)
	var files []File
	for _, f := range []figure{
		banksFigure(r), swizzleFigures(r)[0], boxFigures(r)[0], timelineFigure(r), barriersFigure(r), multicastFigures(r)[0],
		bytesFigure(r), rooflineFigure(r), resourcesFigure(r),
	} {
		f.caption = caption(r)
		for _, format := range formats {
			extension := strings.ToLower(strings.TrimSpace(format))
			file := File{f.name + "." + extension, map[string]func(io.Writer) error{"svg": f.writeSVG, "png": f.writePNG, "pdf": f.writePDF}[extension]}
			if file.Write == nil {
				return nil, fmt.Errorf("there is no format %q; use svg, png or pdf", format)
			}
			if !slices.ContainsFunc(files, func(other File) bool { return other.Name == file.Name }) {
				files = append(files, file)
			}
		}
	}
	return files, nil
}

func (f figure) writeSVG(w io.Writer) error { return writeSVG(w, f.draw) }
func (f figure) writePNG(w io.Writer) error { return writePNG(w, f.draw) }

func writeSVG(w io.Writer, slide func(draw.Canvas)) error {
	c := vgsvg.New(slideWidth, slideHeight)
	slide(draw.New(c))
	var svg bytes.Buffer
	if _, err := c.WriteTo(&svg); err != nil {
		return err
	}
	// Few desktops have Liberation Sans. Arial has the same widths.
	const family = `style="font-family:Liberation Sans`
	_, err := io.WriteString(w, strings.ReplaceAll(svg.String(), family, family+",Arial,sans-serif"))
	return err
}

func writePNG(w io.Writer, slide func(draw.Canvas)) error {
	c := vgimg.NewWith(vgimg.UseWH(slideWidth, slideHeight), vgimg.UseDPI(dotsPerInch))
	slide(draw.New(c))
	_, err := vgimg.PngCanvas{Canvas: c}.WriteTo(w)
	return err
}

// A PDF must be the same bytes on every run. vgpdf gives no access to its fpdf document, so the sort order and the
// dates can only be fixed through fpdf's global defaults.
func init() {
	fpdf.SetDefaultCatalogSort(true)
	fpdf.SetDefaultCreationDate(time.Unix(0, 0).UTC())
	fpdf.SetDefaultModificationDate(time.Unix(0, 0).UTC())
}

func (f figure) writePDF(w io.Writer) error {
	c := pdfCanvas{vgpdf.New(slideWidth, slideHeight)}
	f.draw(draw.New(c))
	_, err := c.WriteTo(w)
	return err
}

// pdfCanvas writes text in Windows-1252, the encoding of vgpdf's fonts. What that lacks becomes a question mark.
type pdfCanvas struct{ *vgpdf.Canvas }

func (c pdfCanvas) FillString(face font.Face, at vg.Point, s string) {
	var encoded []byte
	for _, r := range s {
		b, ok := charmap.Windows1252.EncodeRune(r)
		if !ok {
			b = '?'
		}
		encoded = append(encoded, b)
	}
	c.Canvas.FillString(face, at, string(encoded))
}
