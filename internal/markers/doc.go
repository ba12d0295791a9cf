// Package markers reads the markers in Go comments, such as +kubebuilder:validation:MaxItems=3.
//
// controller-tools, the library behind controller-gen (in these comments also "the generator"), returns only the parsed values
// of the markers that it knows. A linter also needs their positions, and the lines that are unknown, misplaced or malformed.
// So [Registry.Read] returns a [Marker] for every line comment that starts with a plus sign. It still lets controller-tools
// decide which declaration each line belongs to and parse its value, so that the two tools always agree.
//
// Many markers have several spellings. Rules therefore query a [List] by [Keyword], which is the same for all of them.
// [Registry.NearMiss] recognises a line that was meant to be a marker but has a mistake, and proposes the correction.
//
// Start reading at marker.go, then read.go.
package markers
