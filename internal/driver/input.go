package driver

import (
	"cmp"
	"slices"
)

// Image is an allocation as it was before a launch.
type Image struct {
	Address uint64
	Bytes   int64
	// Name is that of a variable or of the first pointer to it. It is empty for one that was reached through memory.
	Name string
	// Variable is the PTX name of the variable that it holds, if it does.
	Variable string
	// Pages holds the contents in order. They are shared, and must not be changed.
	Pages [][]byte
}

// Input gives, by address, the allocations that the launch touched or was given. It copies no device memory.
// It must be called before anything else is done on the device.
func (o *Outcome) Input() ([]Image, error) {
	m := o.Kernel.Module
	images := map[*Allocation]*Image{}
	add := func(a *Allocation, name string) error {
		variable := m.instance.VariableIn(a.Buffer)
		if images[a] != nil || variable == "" && slices.Contains(m.owned, a) {
			return nil // The parameters and the grid's barrier come with any launch.
		}
		if variable != "" {
			name = a.Name
		}
		images[a] = &Image{Address: a.Address, Bytes: a.Bytes, Name: name, Variable: variable}
		for index := range a.pages() {
			page, err := a.currentPage(index)
			if err != nil {
				return err
			}
			images[a].Pages = append(images[a].Pages, page)
		}
		return nil
	}
	var err error
	for _, p := range o.Pointers {
		err = cmp.Or(err, add(p.To, p.Name))
	}
	for _, a := range o.Touched {
		err = cmp.Or(err, add(a, ""))
	}
	if err != nil {
		return nil, err
	}
	for _, p := range o.footprint.pages {
		if image := images[p.allocation]; image != nil {
			image.Pages[p.index] = p.before
		}
	}
	var list []Image
	for _, image := range images {
		list = append(list, *image)
	}
	slices.SortFunc(list, func(a, b Image) int { return cmp.Compare(a.Address, b.Address) })
	return list, nil
}
