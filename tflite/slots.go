package tflite

const (
	identifier    = "TFL3"
	schemaVersion = 3
)

// The slots of the format's tables. A union takes two: its tag, and then its table.
const (
	modelVersion     = 0
	modelCodes       = 1
	modelSubgraphs   = 2
	modelDescription = 3
	modelBuffers     = 4
	modelNameless    = 5
	modelMetadata    = 6
	modelSignatures  = 7

	codeNarrow  = 0
	codeCustom  = 1
	codeVersion = 2
	codeWide    = 3

	subgraphTensors   = 0
	subgraphInputs    = 1
	subgraphOutputs   = 2
	subgraphOperators = 3
	subgraphName      = 4

	operatorCode          = 0
	operatorInputs        = 1
	operatorOutputs       = 2
	operatorOptions       = 3
	operatorCustom        = 5
	operatorIntermediates = 8
	operatorCustomOffset  = 9
	operatorLaterOptions  = 11

	tensorShape        = 0
	tensorType         = 1
	tensorBuffer       = 2
	tensorName         = 3
	tensorQuantization = 4
	tensorIsVariable   = 5
	tensorSparsity     = 6
	tensorDynamicShape = 7
	tensorHasRank      = 8
	tensorExternal     = 10

	quantScales     = 2
	quantZeroPoints = 3
	quantDetails    = 4
	quantAxis       = 6

	blockScales     = 0
	blockZeroPoints = 1
	blockSize       = 2
	blockShape      = 3

	sparseOrder    = 0
	sparseBlockMap = 1
	sparseLevels   = 2

	levelCompressed = 0
	levelDenseSize  = 1
	levelSegments   = 2
	levelIndices    = 4

	bufferData   = 0
	bufferOffset = 1

	signatureInputs   = 0
	signatureOutputs  = 1
	signatureKey      = 2
	signatureSubgraph = 4

	// A metadata entry pairs a name with a buffer, and a signature's port pairs one with a tensor.
	pairName  = 0
	pairIndex = 1
)

// How many slots the tables have, counting those that qtool has no use for.
const (
	modelSlots     = 10
	subgraphSlots  = 6
	operatorSlots  = 14
	tensorSlots    = 11
	signatureSlots = 5
)

// Tags of unions.
const (
	detailsBlockwise = 2

	indexInt32  = 1
	indexUint16 = 2
	indexUint8  = 3
)
