// Package failuredomain measures how machines are spread over failure domains,
// and says where new ones go.
//
// Describe the machines and the declared domains in a [Layout], then ask it:
//   - where the next machine goes: [Layout.Place], [Layout.PlaceN]
//   - how even the spread is: [Layout.Counts], [Layout.Skew]
//   - where there are too many: [Layout.Excess], [Layout.Fullest]
//
// Machines that are deleting are not counted, except against [Layout.Capacity].
package failuredomain
