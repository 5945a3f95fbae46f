package sqltype

import "fmt"

// Holding names the values that a field keeps as they are.
type Holding string

// The holdings. A number counts as kept if its shortest text reads back from the field.
const (
	Nothing      Holding = "nothing"
	WholeNumbers Holding = "whole numbers"
	// Magnitudes are the numbers from -Limit to just under Limit.
	Magnitudes Holding = "magnitudes"
	Floats     Holding = "floats"
	HalfFloats Holding = "half floats"
	// Fractions are the multiples of 1/Limit.
	Fractions Holding = "fractions"
	// ShortTexts have up to Limit characters.
	ShortTexts Holding = "short texts"
	// Instants begin a Unit in UTC.
	Instants Holding = "instants"
)

// Capacity says which of the values at some place in a column a field can hold.
type Capacity struct {
	Column Column
	// Within leads to the place by the names of rows' fields, maps' keys and JSON's members. Arrays take no name.
	Within []string
	Holds  Holding
	Limit  float64
	// Unit is one that date_trunc knows.
	Unit string
}

// String is the same for equal capacities.
func (c Capacity) String() string {
	return fmt.Sprintf("%q %s %q %s %v %s", c.Column.Name, c.Column.Type, c.Within, c.Holds, c.Limit, c.Unit)
}
