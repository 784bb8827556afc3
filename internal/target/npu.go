package target

var ethosU55 = device{name: "an Ethos-U55-128", accelerator: "NPU", timeUnit: "cycles", schedule: byMultiplyAdds, arena: cortexM4.arena}
