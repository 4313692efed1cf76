# The controls of each lesson and each tab of the playground, and the command of hopsim that they fill in.
#
# command   Groups of words. {name} stands for a control's value, and a group is left out if such a value is empty.
#           {name...} is a value that is split into words, as a shell would. A lesson's command can read each file that
#           one of the lesson's code blocks names in its first line.
# controls  Each has a name, a label, a first value, perhaps a hint, and one of these kinds:
#             range    a slider from min to max, by step
#             choice   buttons, and menu a list, of options. An option is a value, or has a value and a label.
#                      If it also has words, they take the value's place in the command, and may name other controls
#             mask     a box to tick for each bit from 0 to max
#             text     one line
#             editor   a file, with so many rows in view. In the command it stands for the file's name, or for nothing
#                      if it is optional and blank. With source_of, the file has the name that the PTX in that other editor
#                      gives its first source
# lines     The parts of the text report to show below its verdict: the label of each, and the most lines of it.
# views     Each has a label, and shows those views of the HTML report. One that shows none has the text report.
# examples  Values to start from, of which the first is the default. The tabs spec and ptx also get hopsim's own examples.
# draft     A button that runs another command, and puts what it prints into an editor.

lessons:
  lessons:
    title: Watch one TMA copy
    command: ["run copy --set tensor.dtype=f16 --set tensor.shape=[64,64] --set stages=1", "{swizzle}"]
    controls:
      - name: swizzle
        label: Swizzle, with rows as wide as its span
        kind: choice
        value: 128B
        options:
          - {value: none, label: none, words: "--set swizzle=none --set tile=[64,64]"}
          - {value: 32B, label: 32B, words: "--set swizzle=32B --set tile=[64,16]"}
          - {value: 64B, label: 64B, words: "--set swizzle=64B --set tile=[64,32]"}
          - {value: 128B, label: 128B, words: "--set swizzle=128B --set tile=[64,64]"}
    views:
      - {label: Step by step, show: [steps]}
      - {label: Timeline, show: [timeline]}
      - {label: Text report}

  coalescing:
    command: ["run direct.yaml", "--set tile=[32,{columns}]"]
    controls:
      - {name: columns, label: Columns of the tile, kind: choice, value: 32, options: [1, 2, 4, 8, 16, 32]}
    lines: {global: 5}
    views:
      - {label: Bytes, show: [bytes]}
      - {label: Text report}

  padding:
    command: ["run tiled.yaml", "--set pad={pad}"]
    controls:
      - {name: pad, label: Floats of padding in each row, kind: range, value: 0, min: 0, max: 16, step: 1}
    lines: {shared: 1}
    views:
      - {label: Banks, show: [banks]}
      - {label: Tile, show: [swizzle]}
      - {label: Text report}

  swizzles:
    command: ["{reader}"]
    controls:
      - {name: swizzle, label: Swizzle, kind: choice, value: 128B, options: [none, 32B, 64B, 128B]}
      - name: reader
        label: Read by
        kind: choice
        value: floats
        options:
          - {value: floats, label: columns of floats, words: "run swizzled.yaml --set swizzle={swizzle}"}
          - {value: ldmatrix, label: ldmatrix, words: "banks 64*(lane%16)+8*(lane/16) --dtype f16 --op ldmatrix --swizzle {swizzle}"}
    lines: {shared: 1}
    views:
      - {label: Tile and banks, show: [swizzle, banks]}
      - {label: Text report}

  boxes:
    command: ["run edges.yaml", "--set tile=[{rows},{columns}]", "--set tensor.shape=[100,{width}]", "{stride}"]
    controls:
      - {name: rows, label: Rows of the box, kind: range, value: 32, min: 8, max: 64, step: 4}
      - {name: columns, label: Columns of the box, kind: range, value: 32, min: 8, max: 64, step: 4}
      - {name: width, label: Columns of the tensor, kind: range, value: 72, min: 60, max: 72, step: 1}
      - name: stride
        label: Stride of its rows
        kind: choice
        value: dense
        options:
          - {value: dense, label: dense, words: ""}
          - {value: 72, label: 72, words: "--set tensor.strides=[72,1]"}
    lines: {bytes: 2}
    views:
      - {label: Box, show: [findings, box]}
      - {label: Step by step, show: [steps]}
      - {label: Text report}

  hang:
    command: ["run broken-hang", "--set expect_tx={bytes}"]
    controls:
      - {name: bytes, label: Bytes that the barrier expects, kind: range, value: 16384, min: 2048, max: 16384, step: 1024}
    views:
      - {label: Step by step, show: [steps]}
      - {label: Findings, show: [findings]}
      - {label: Barriers, show: [barriers, ledger]}
      - {label: Text report}

  stages:
    command: ["run ring.yaml --no-hazards", "--set stages={stages}", "--set tile=[{rows},32]", "--set ctas_per_sm={ctas}"]
    controls:
      - {name: stages, label: Stages, kind: range, value: 1, min: 1, max: 16, step: 1}
      - {name: rows, label: Rows of the tile, kind: choice, value: 16, options: [16, 32, 64]}
      - {name: ctas, label: CTAs on each SM, kind: choice, value: 1, options: [1, 2, 4]}
    lines: {bound: 3}
    views:
      - {label: Timeline, show: [timeline]}
      - {label: Resources, show: [resources]}
      - {label: Step by step, show: [steps]}
      - {label: Text report}

  multicast:
    command: ["run shared.yaml", "--set mask={mask}", "--set multicast={multicast}"]
    controls:
      - {name: mask, label: Ranks in the mask, kind: mask, value: "0b1111", max: 4}
      - name: multicast
        label: Loads
        kind: choice
        value: "true"
        options:
          - {value: "true", label: one multicast}
          - {value: "false", label: one for each CTA}
    lines: {multicast: 1}
    views:
      - {label: Step by step, show: [findings, steps]}
      - {label: Bytes, show: [bytes, multicast]}
      - {label: Text report}

  halos:
    command: ["run halo.yaml", "--set tile=[{rows},{columns}]", "--set window=[{window},{window}]"]
    controls:
      - {name: rows, label: Rows of the tile, kind: choice, value: 32, options: [8, 16, 32, 64]}
      - {name: columns, label: Columns of the tile, kind: choice, value: 64, options: [16, 32, 64, 128]}
      - {name: window, label: Width of the stencil, kind: choice, value: 3, options: [3, 5]}
    lines: {halo: 2}
    views:
      - {label: Box, show: [box]}
      - {label: Bytes, show: [bytes]}
      - {label: Text report}

  race:
    command: ["run ptx-ring", "--set args.4={mistake}", "{schedule}"]
    controls:
      - name: mistake
        label: Mistake (args.4)
        kind: menu
        value: 6
        options:
          - {value: 0, label: "0: none"}
          - {value: 1, label: "1: expects too many bytes"}
          - {value: 2, label: "2: expects too few bytes"}
          - {value: 3, label: "3: has no proxy fence"}
          - {value: 4, label: "4: does not wait for the store"}
          - {value: 5, label: "5: never flips its parity"}
          - {value: 6, label: "6: releases a stage early"}
      - name: schedule
        label: Random schedule
        kind: choice
        value: none
        options:
          - {value: none, label: none, words: ""}
          - {value: 1, label: 1, words: --schedule 1}
          - {value: 2, label: 2, words: --schedule 2}
          - {value: 3, label: 3, words: --schedule 3}
    views:
      - {label: Timeline, show: [timeline]}
      - {label: Findings, show: [findings, source]}
      - {label: Step by step, show: [steps]}
      - {label: Text report}

  flag:
    command: ["run ptx-flag", "--set args.4={sender}", "--set args.5={mistake}", "{checks}"]
    controls:
      - name: mistake
        label: Mistake (args.5)
        kind: menu
        value: 1
        options:
          - {value: 0, label: "0: none"}
          - {value: 1, label: "1: does not release"}
          - {value: 2, label: "2: does not acquire"}
          - {value: 3, label: "3: has no barrier before the flag"}
          - {value: 4, label: "4: waits only until a TMA store has read"}
      - name: sender
        label: Data sent by (args.4)
        kind: choice
        value: 0
        options:
          - {value: 0, label: threads}
          - {value: 1, label: TMA}
      - name: checks
        label: Checks
        kind: choice
        value: usual
        options:
          - {value: usual, label: usual, words: ""}
          - {value: strict, label: strict, words: --strict}
    views:
      - {label: Findings, show: [findings, source]}
      - {label: Timeline, show: [timeline]}
      - {label: Text report}

tools:
  - id: spec
    title: Spec
    intro: Describe a copy, a broadcast, a transpose or a stencil. Shapes are outermost first, as in NumPy.
    manual: spec
    command: ["run {spec}", "{flags...}"]
    controls:
      - {name: spec, label: Spec, kind: editor, file: spec.yaml, rows: 14}
      - {name: flags, label: Flags, kind: text, hint: "--sample, --strict, --schedule 1, --ctas 5, --help"}
    views: &run
      - {label: Summary, show: [findings, costs, summary, output]}
      - {label: Source, show: [source]}
      - {label: Banks, show: [banks]}
      - {label: Tiles, show: [swizzle, box]}
      - {label: Step by step, show: [steps]}
      - {label: Pipeline, show: [timeline, barriers, ledger]}
      - {label: Bytes, show: [bytes, multicast, roofline, resources]}
      - {label: Text report}
    examples:
      - label: A small TMA copy
        values:
          spec: |
            kind: copy          # or broadcast, transpose, stencil
            tensor: {dtype: f16, shape: [200, 256]}
            tile: [64, 64]
            method: tma         # or bulk, cp.async, ldst, direct
            swizzle: 128B       # or none, 32B, 64B
            stages: 2

  - id: ptx
    title: PTX
    intro: Paste what nvcc -arch=sm_90a -ptx -lineinfo writes, draft its launch, and fill in the sizes.
    manual: ptx
    command: ["run {launch}", "--set entry={entry}", "{flags...}"]
    draft: {label: Draft the launch from the PTX, command: ["init {ptx}", "--entry {entry}"], into: launch}
    controls:
      - {name: ptx, label: PTX, kind: editor, file: kernel.ptx, rows: 8}
      - {name: entry, label: "Kernel, if the PTX has several", kind: text}
      - {name: launch, label: Launch, kind: editor, file: launch.yaml, rows: 9}
      - {name: source, label: "Its source, to show beside the counts (optional)", kind: editor, file: kernel.cu, optional: true, source_of: ptx, rows: 4}
      - {name: flags, label: Flags, kind: text, hint: "--sample, --strict, --schedule 1, --ctas 5, --help"}
    views: *run

  - id: index
    title: Index
    intro: Count the bank conflicts of a C or Mojo index, of an access with its declaration, or of a simple kernel.
    manual: banks
    command: ["banks {text}", "{type}", "{op}", "{swizzle}", "--block {block}", "{flags...}"]
    controls:
      - {name: text, label: Index expression, kind: editor, file: index.txt, rows: 8}
      - {name: type, label: Type, kind: menu, value: f32, options: [{value: f32, label: f32, words: ""},
          {value: f16, label: f16 or bf16, words: --dtype f16}, {value: u8, label: 8 bits, words: --dtype u8}, {value: f64, label: f64, words: --dtype f64}]}
      - {name: op, label: Operation, kind: menu, value: load, options: [{value: load, label: load, words: ""},
          {value: store, label: store, words: --op store}, {value: atomic, label: atomic, words: --op atomic},
          {value: ldmatrix, label: ldmatrix, words: --op ldmatrix}, {value: stmatrix, label: stmatrix, words: --op stmatrix}]}
      - {name: swizzle, label: Swizzle, kind: menu, value: none, options: [{value: none, label: none, words: ""},
          {value: 32B, label: 32B, words: --swizzle 32B}, {value: 64B, label: 64B, words: --swizzle 64B}, {value: 128B, label: 128B, words: --swizzle 128B}]}
      - {name: block, label: Block, kind: text, hint: "one warp, or such as 32,8"}
      - {name: flags, label: Flags, kind: text, hint: "-D TILE=32, --loop j=0:32:8, --width 16, --help"}
    lines: {padding: 4, swizzle: 4, plain: 2, fix: 2}
    views:
      - {label: Banks, show: [banks]}
      - {label: Text report}
    examples:
      - label: A column of a tile
        values:
          text: |
            __shared__ float tile[32][32];
            tile[lane][0]
      - label: ldmatrix on rows of 64 halves
        values: {text: "64*(lane%16) + 8*(lane/16)", type: f16, op: ldmatrix}
      - label: A whole kernel
        values:
          block: 32,8
          text: |
            __global__ void transpose(float* out, const float* in) {
              __shared__ float tile[32][32];
              int x = threadIdx.x, y = threadIdx.y;
              for (int j = 0; j < 32; j += 8)
                tile[y + j][x] = in[(y + j) * 32 + x];
              __syncthreads();
              for (int j = 0; j < 32; j += 8)
                out[(y + j) * 32 + x] = tile[x][y + j];
            }
      - label: A Mojo index
        values: {text: "(thread_idx.x // 8) * 32 + lane_id() % 8"}

  - id: layout
    title: Layout
    intro: Draw a layout as CuTe or Mojo print it, work its algebra, or see whether a reader finds what a writer wrote.
    manual: layout
    command: ["layout {text}", "{reader}", "--dtype {type}", "--at {at}", "{flags...}"]
    controls:
      - {name: text, label: Layout, kind: editor, file: layout.txt, rows: 3}
      - {name: reader, label: "The reader's layout, to compare (optional)", kind: editor, file: reader.txt, optional: true, rows: 3}
      - {name: type, label: "Type, if the layout names none", kind: text, hint: such as f16}
      - {name: at, label: Coordinate to look up, kind: text, hint: "such as 3,5"}
      - {name: flags, label: Flags, kind: text, hint: "-D M=8, --unit bytes, --help"}
    views:
      - {label: Text report}
    examples:
      - label: A swizzled atom
        values: {text: "Sw<3,4,3> o smem_ptr[16b](unset) o (_8,_64):(_64,_1)"}
      - label: Dividing into tiles
        values: {text: "zipped_divide((8,8):(8,1), (2,4))"}
      - label: A Mojo layout
        values: {text: "Swizzle(3,3,3) o Layout.row_major(8,64)", type: f16}
      - label: A reader that does not match its writer
        values: {text: "64B o (64,64):(64,1)", reader: "Sw<3,4,3> o (64,64):(64,1)", type: fp8}

  - id: descriptor
    title: Descriptor
    intro: Paste a log with a TMA descriptor from CUTLASS, Triton, TileLang, FlashInfer, DeepGEMM or ThunderKittens.
    manual: tensormap
    command: ["tensormap", "{log}", "--at {at}", "{flags...}"]
    controls:
      - {name: log, label: Log, kind: editor, file: dump.log, optional: true, rows: 14}
      - {name: at, label: "Element to locate, outermost first", kind: text, hint: "such as 9,70"}
      - {name: flags, label: "Flags, for a map with no log", kind: text, hint: "--dtype f16 --shape 64,96 --box 64,32"}
    views:
      - {label: Text report}
      - {label: Tile, show: [swizzle]}
    examples:
      - label: A box that is too wide for its swizzle
        values:
          log: |
            TMA Desc Addr:   0x7ffd00001000
            format         6
            dim            2
            gmem_address   0x7f1200000000
            globalDim      (1024,512,1,1,1)
            globalStrides  (2,2048,0,0,0)
            boxDim         (128,64,1,1,1)
            elementStrides (1,1,1,1,1)
            interleave     0
            swizzle        3
            l2Promotion    2
            oobFill        0
            Error: Failed to initialize the TMA descriptor 1
      - label: A valid map, given by flags
        values: {flags: "--dtype bf16 --shape 4096,7168 --box 128,64 --swizzle 128B", at: "9,70"}
