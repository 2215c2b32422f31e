package chart

import (
	"bytes"
	"cmp"
	"image"
	"image/color"
	"image/png"
	"maps"
	"slices"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"
)

// pngDPI gives one and a half pixels for each of a chart's natural ones, which gonum takes for points.
const pngDPI = 108

func raster(width, height vg.Length, paint func(draw.Canvas)) []byte {
	canvas := vgimg.NewWith(vgimg.UseWH(width, height), vgimg.UseDPI(pngDPI), vgimg.UseBackgroundColor(paper))
	paint(draw.New(canvas))
	var out bytes.Buffer
	// a Buffer never fails
	_ = (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(&out, paletted(canvas.Image().(*image.RGBA)))
	return out.Bytes()
}

// paletted keeps a chart's 256 commonest colours: the rest are on smoothed edges.
// Such an image is encoded several times as fast.
func paletted(from *image.RGBA) *image.Paletted {
	runs := func(each func(colour [4]byte, start, end int)) {
		for start, end := 0, 4; start < len(from.Pix); start = end {
			colour := [4]byte(from.Pix[start:])
			for end < len(from.Pix) && [4]byte(from.Pix[end:]) == colour {
				end += 4
			}
			each(colour, start/4, end/4)
		}
	}
	counts := map[[4]byte]int{}
	runs(func(colour [4]byte, start, end int) { counts[colour] += end - start })
	colours := slices.SortedFunc(maps.Keys(counts), func(a, b [4]byte) int {
		return cmp.Or(counts[b]-counts[a], bytes.Compare(a[:], b[:]))
	})
	to, index := image.NewPaletted(from.Rect, nil), map[[4]byte]byte{}
	for _, colour := range colours {
		opaque := color.RGBA{colour[0], colour[1], colour[2], 0xff}
		if len(to.Palette) < 256 {
			to.Palette = append(to.Palette, opaque)
		}
		index[colour] = byte(to.Palette.Index(opaque))
	}
	runs(func(colour [4]byte, start, end int) {
		for own := index[colour]; start < end; start++ {
			to.Pix[start] = own
		}
	})
	return to
}
