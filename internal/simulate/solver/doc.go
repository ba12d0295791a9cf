// Package solver builds example objects. Given one version of a CRD and some wanted values, such as "spec.size is 0", it
// finds a small, complete object that has those values and that the API server accepts. Callers use such an object to see
// what happens to one field, without other fields making the object invalid.
//
// The solver does not reason about constraints. It guesses, and lets the server's own validation code (package apiserver)
// check each guess. It can therefore miss an object that exists, so "not found" proves nothing.
//
// # How an object is found
//
// Start reading at [Maker.Solve], in solve.go.
//
//  1. Guess a value for each node from its OpenAPI keywords (values.go, scalars.go). A scalar gets an enum entry, a number
//     within its bounds, a sample of its format, or a string generated from its pattern (pattern.go). A struct gets its
//     required fields, and a list or map as few entries as are allowed, but at least one.
//  2. Build a base object that contains the parent of the wanted field. The base object for spec.a.b is the one for spec.a
//     with b added, and then corrected by steps 4 and 5. Base objects are cached by path.
//  3. Apply the caller's [Setting] values to a copy of the base object.
//  4. Submit the object to the simulated server (maker.go). If there are no errors, it is the solution.
//  5. Otherwise list the moves for each error (moves.go). A move sets or removes one value. For a failed CEL rule, the moves
//     change the fields that the rule reads (package celexpr), to values such as the rule's own literals. Moves that would
//     undo a Setting are skipped. Each move gives a new object for step 4, and the search continues from the object with the
//     fewest errors. It gives up after maxAttempts objects.
//
// For example, take the rule "!has(self.tls) || self.port == 443" and the Setting "tls is present". The first object has no
// port, and fails the rule. Removing tls would undo the Setting, so the moves that remain try values for port. One of them
// is the literal 443, which the server accepts.
//
// # Errors that are ignored
//
// One field for which no valid value can be guessed must not prevent examples for all other fields. Two sorts of error are
// therefore ignored, unless they involve the wanted values: the errors of a scalar whose OpenAPI keywords no guess satisfies,
// and those of a CEL rule that the base object could not be made to satisfy. A caller that needs an object without any error
// checks [Answer.Accepted].
package solver
