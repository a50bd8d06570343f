// A notebook's cell: the whole of one small graph.
draw(document.getElementById("drawing"), DATA.result);
