package target

var oneCore = device{name: "one x86 core", accelerator: "XNNPACK", timeUnit: "seconds", schedule: byMultiplyAdds, arena: cortexM4.arena}
