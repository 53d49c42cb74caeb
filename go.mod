module github.com/machinepolicy/machinepolicy

go 1.23

require (
	github.com/stretchr/testify v1.9.0
	golang.org/x/exp v0.0.0-20220722155223-a9213eeb770e
	pgregory.net/rapid v1.2.0
)

require (
	github.com/davecgh/go-spew v1.1.1 // indirect
	github.com/pmezard/go-difflib v1.0.0 // indirect
	gopkg.in/yaml.v3 v3.0.1 // indirect
)
