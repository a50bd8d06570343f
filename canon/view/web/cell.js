// A notebook's cell: the whole of one small graph.
new Pane($("graph")).show(entriesOf(DATA.result));
