module callward

go 1.24
